#include "calibration/measuring/camera_reader.h"
#include "core/text.h"
#include "mvm/cpu/frame_kernels.h"
#include "sensor/centroids/centroider.h"
#include <numeric>

namespace kiloloop {

namespace {

constexpr Duration kMaxSilence = 5s;

} // namespace

CameraReader::CameraReader(const StreamFolder& folder, const CameraSpec& spec, const Progress& progress)
    : m_progress(progress), m_provenance(spec.provenance),
      m_input(folder, spec.stream, spec.calibration->bands, spec.slicing),
      m_sensor(spec.calibration, m_input, {}, {}, nullptr), m_feed(m_input.reader, calibration().bands, m_missed),
      m_raw(calibration().shape.elements()), m_pixels(m_raw), m_values(calibration().valueShape().elements()) {
    if (m_input.format.shape.elements() != m_pixels.size())
        throw Error{fmt::format("Stream \"{}\" has just changed its size.", spec.stream)};
    if (calibration().spots) m_centroider = makeCpuCentroider(calibration(), m_input.source);
    mark();
}

SensorProvenance CameraReader::provenance() const {
    SensorProvenance provenance = m_provenance;
    if (m_frames != 0) provenance.flux = static_cast<float>(m_fluxSum / static_cast<double>(m_frames));
    return provenance;
}

void CameraReader::watch() {
    m_watch.emplace(stream(), calibration());
    for (std::size_t frame = 0; frame < SensorWatch::kFirstFrames; ++frame) read(1);
}

std::int64_t CameraReader::ageOf(std::uint64_t count) const {
    const std::int64_t bands = calibration().bands;
    return (static_cast<std::int64_t>(count - m_marked) + bands - 1) / bands;
}

bool CameraReader::checksSaturation() const {
    constexpr std::size_t kPeriod = 31;
    return m_watch && (m_frames < SensorWatch::kFirstFrames || m_frames % kPeriod == 0);
}

bool CameraReader::readBand(const FrameBand& band) {
    const PixelTerms& terms = *calibration().pixels;
    const std::size_t width = m_pixels.size() / calibration().bands;
    const std::size_t first = band.index * width;
    decodeLight(m_input.source.type, m_input.source.slice(band.slice), &terms.dark[first], &terms.weight[first],
                std::span{m_pixels}.subspan(first, width));
    if (checksSaturation())
        decodePixels(m_input.source.type, m_input.source.slice(band.slice), std::span{m_raw}.subspan(first, width));
    if (m_centroider) m_centroider->submit(band);
    return stream().intact({band.count, band.slice});
}

bool CameraReader::finishFrame() {
    const double light = std::reduce(m_pixels.begin(), m_pixels.end(), 0.0);
    if (!std::isfinite(light) || (m_watch && !m_watch->accepts(m_pixels))) return false;
    if (checksSaturation())
        m_saturation.requireUnsaturated(m_raw, calibration().pixels->weight, m_watch->noisy(), stream().name());
    if (m_centroider) {
        if (!m_centroider->complete()) return false;
        std::ranges::copy(m_centroider->result().values, m_values.begin());
    } else {
        const double scale =
            scaleFor(calibration().alpha, calibration().flux == Flux::Summed ? light : m_sensor.givenFlux());
        std::ranges::transform(m_pixels, m_values.begin(),
                               [&](float pixel) { return static_cast<float>(pixel * scale); });
    }
    if (!std::isfinite(m_values[0])) return false; // Whatever spoils a frame spoils every value.
    m_fluxSum += light;
    ++m_frames;
    return true;
}

std::span<const float> CameraReader::read(unsigned age) {
    for (Instant deadline = Clock::now() + kMaxSilence; Clock::now() < deadline;) {
        m_progress.throwIfCancelled();
        const std::optional<FrameBand> band = m_feed.next({20ms});
        if (!band && m_watch) m_watch->noteSilence();
        if (!band) continue;
        m_lastRead = band->count - band->index + calibration().bands - 1;
        const bool early = std::cmp_less(ageOf(m_lastRead), age);
        if (early && ageOf(m_lastRead) > 0) deadline = Clock::now() + kMaxSilence;
        if (early || !readBand(*band)) {
            m_feed.skipRest();
        } else if (!m_feed.midFrame() && finishFrame()) {
            return m_values;
        }
    }
    giveUp();
}

Duration CameraReader::awaitFrameAfter(std::uint64_t count) {
    const unsigned bands = calibration().bands;
    for (const Instant deadline = Clock::now() + kMaxSilence; Clock::now() < deadline;) {
        m_progress.throwIfCancelled();
        const std::optional<FramePlace> place = m_input.reader.await(count, {20ms});
        if (!place) continue;
        count = place->number;
        if (bands > 1 && place->slice != bands - 1) continue;
        // Some writers stamp nothing, or by another clock.
        const double seconds = Timestamp::now().inSeconds() - stream().headerTimes().written.inSeconds();
        return seconds > 0 && seconds < 1 ? fromSeconds(seconds) : 0ns;
    }
    giveUp();
}

void CameraReader::giveUp() const {
    throw Error{fmt::format("No usable frame came on stream \"{}\" for {} seconds.", stream().name(), kMaxSilence / 1s),
                "Check that the camera runs, and has light and no NaN."};
}

} // namespace kiloloop
