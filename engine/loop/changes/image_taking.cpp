#include "loop/changes/image_taking.h"
#include "core/error.h"
#include "core/text.h"
#include "loop/building/header_checks.h"

namespace kiloloop {

void requireReferenceCanBeTaken(const LoopSettings& settings, std::size_t index) {
    const SensorSettings& sensor = settings.sensors[index];
    if (sensor.alpha == -sensor.beta) return;
    throw SetupError{fmt::format("With an 'alpha' of {:g} and a 'beta' of {:g}, the frame that is taken as the "
                                 "reference would not give zero.",
                                 sensor.alpha, sensor.beta),
                     fmt::format("Set '{}' to {:g} first.", settings.sensorKey(index, "beta"), -sensor.alpha)};
}

ImageTaking::ImageTaking(std::shared_ptr<const Calibration> calibration, Role role, std::size_t frames,
                         const std::string& input)
    : m_calibration(std::move(calibration)), m_role(role), m_frames(frames), m_bySensor(m_calibration->sensors.size()) {
    const Averager::Target target = role == Role::Dark ? Averager::Target::Dark : Averager::Target::Reference;
    for (std::size_t i = 0; i < m_bySensor.size(); ++i) {
        if (!input.empty() && input != m_calibration->settings.wiring.inputs[i]) continue;
        if (role == Role::Reference) requireReferenceCanBeTaken(m_calibration->settings, i);
        m_bySensor[i] = &m_averagers.emplace_back(m_calibration->sensors[i], target, frames);
    }
    if (m_averagers.empty())
        throw SetupError{input.empty() ? "The loop has no sensor."
                                       : fmt::format("The loop has no sensor \"{}\".", printable(input))};
}

std::size_t ImageTaking::fewestFrames() const {
    return std::ranges::min_element(m_averagers, {}, &Averager::frames)->frames();
}

std::optional<std::size_t> ImageTaking::unlitSensor() const {
    for (std::size_t i = 0; i < m_bySensor.size() && m_role == Role::Reference && m_calibration->controller; ++i) {
        if (m_bySensor[i] != nullptr && m_calibration->sensors[i]->light.lowFlux != 0 && m_bySensor[i]->mostlyUnlit())
            return i;
    }
    return {};
}

void ImageTaking::await(const std::function<bool()>& goesOn) const {
    constexpr Duration kMaxPause = 5s;
    const auto over = [&] { return fewestFrames() == m_frames || unlitSensor() || !goesOn(); };
    for (std::size_t seen = 0; !over(); seen = fewestFrames()) {
        if (!pollUntil([&] { return fewestFrames() != seen || over(); }, kMaxPause, 1ms)) return;
    }
}

void ImageTaking::requireDone() const {
    if (const std::optional<std::size_t> sensor = unlitSensor()) {
        throw Error{fmt::format("Sensor \"{}\" looks dark, so no reference was taken.",
                                m_calibration->settings.wiring.inputs[*sensor]),
                    "Give it light. If it has light, set 'low_flux' to 0 while you take the reference."};
    }
    if (fewestFrames() == m_frames) return;
    const auto slowest = std::ranges::find_if(
        m_bySensor, [&](const Averager* each) { return each != nullptr && each->frames() == fewestFrames(); });
    throw Error{fmt::format("Only {} of {} usable frames came on stream {} before it paused or the loop changed state.",
                            fewestFrames(), m_frames,
                            m_calibration->settings.wiring.describeInput(slowest - m_bySensor.begin())),
                "Nothing was changed."};
}

std::string ImageTaking::putInto(LoopSettings& settings, const Calibration* now) const {
    std::vector<std::string> inputs;
    for (std::size_t i = 0; i < m_bySensor.size(); ++i) {
        if (m_bySensor[i] == nullptr) continue;
        inputs.push_back(settings.wiring.inputs[i]);
        const SensorCalibration& then = *m_calibration->sensors[i];
        if (m_role == Role::Reference &&
            (now == nullptr || now->sensors[i]->pixels != then.pixels || now->sensors[i]->spots != then.spots))
            throw Error{"The calibration changed while the reference was taken.", "Take it again."};
        Image mean = m_bySensor[i]->mean();
        mean.header = Provenance::of(std::string{keyOf(m_role)});
        if (m_role == Role::Reference)
            mean.header.sensors = {
                provenanceOf(m_calibration->settings, i, m_calibration->inputs[i].value_or(InputFormat{}).type)};
        settings[{m_role, i}] = ImageSource::taken(std::move(mean));
    }
    return fmt::format("Took a {} of {} frames{}.", keyOf(m_role), m_frames,
                       m_bySensor.size() > 1 ? fmt::format(" on \"{}\"", fmt::join(inputs, "\", \"")) : "");
}

} // namespace kiloloop
