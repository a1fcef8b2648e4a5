#include "service/calibrating/report.h"
#include "core/text.h"
#include "service/calibrating/measuring_fields.h"
#include "service/svg.h"

namespace kiloloop {

namespace {

constexpr std::string_view kStyle =
    "body{font:14px sans-serif;max-width:56em;margin:2em auto;padding:0 "
    "1em;color:#222}h2{font-size:1.1em;margin-bottom:.3em}"
    "figure{display:inline-block;vertical-align:top;margin:0 1em .5em "
    "0}figcaption{font-size:.85em;color:#555;max-width:26em}"
    ".map{height:7em;max-width:14em;border:1px solid #ccc}.plot{width:26em}td,th{text-align:right;padding:0 1em 0 "
    "0}.warning{color:#b34700}";

std::string figure(const std::string& picture, const std::string& caption) {
    return fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", picture, caption);
}

std::string plots(const LoopCalibration& calibration) {
    std::string html;
    if (const std::optional<StepResponse>& step = calibration.response.step) {
        std::vector<double> curve = step->curve;
        curve.insert(curve.begin(), 0);
        html += figure(svgPlot({.lines = {{curve}}, .low = -0.2, .high = 1.2, .mark = 1}),
                       "How much of a step the sensor shows, against frames");
    }
    std::vector<double> shares;
    for (const float value : calibration.singularValues) shares.push_back(value / calibration.singularValues[0]);
    const double damping = std::max(calibration.damping.cut, calibration.damping.regularization);
    return html + figure(svgPlot({.lines = {{shares}}, .low = 1e-3, .logarithmic = true, .mark = damping}),
                         "The singular values, over the largest, and where they are cut or damped");
}

std::string maps(const LoopCalibration& calibration) {
    const Image& response = calibration.response.stack;
    Image ofSensor{calibration.mask.shape};
    Image ofMirror{calibration.actuators.shape};
    for (std::size_t i = 0; i < response.values.size(); ++i) {
        ofSensor.values[i % ofSensor.values.size()] += response.values[i] * response.values[i];
        ofMirror.values[i / ofSensor.values.size()] += response.values[i] * response.values[i];
    }
    const auto map = [](const Image& image, const std::string& caption) {
        return figure(svgMap(image.values, image.shape, false), caption);
    };
    const auto inUse = [](const Image& mask) { return fmt::format("{} in use", std::ranges::count(mask.values, 1)); };
    return map(ofSensor, "The sensor's values") + map(calibration.mask, inUse(calibration.mask)) +
           map(ofMirror, "The actuators") + map(calibration.actuators, inUse(calibration.actuators));
}

std::string firstModes(const LoopCalibration& calibration) {
    const Shape& mirror = calibration.actuators.shape;
    std::string html;
    for (std::size_t mode = 0; mode < std::min<std::size_t>(calibration.modeCount(), 6); ++mode)
        html += figure(svgMap(std::span{calibration.modes->values}.subspan(mode * mirror.elements(), mirror.elements()),
                              mirror, true),
                       fmt::format("Mode {}", mode));
    return html;
}

std::string readbackTable(std::span<const Readback> readbacks) {
    std::array<std::string, 3> rows{"<th>Mode", "<th>Came back at", "<th>Each other mode, rms"};
    for (const Readback& each : readbacks) {
        rows[0] += fmt::format("<td>{}", each.mode);
        rows[1] += fmt::format("<td>{:.0f}%", 100 * each.gain);
        rows[2] += fmt::format("<td>{:.1f}%", 100 * each.crosstalk);
    }
    return fmt::format("<table><tr>{}</table>", fmt::join(rows, "<tr>"));
}

} // namespace

std::string calibrationReport(const LoopCalibration& calibration, const Wiring& wiring) {
    const Response& response = calibration.response;
    std::string warnings;
    for (const std::string& warning : response.warnings)
        warnings += fmt::format("<p class=\"warning\">Warning: {}</p>\n", escapedHtml(warning));
    return fmt::format(
        R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>Calibration of {loop}</title><style>{style}</style>
<h1>Calibration of {loop}</h1>
<p>Made at {date} UTC, from {inputs} to {output} at {rate:.0f} Hz, with pokes of {amplitude:g}. It controls {modes} modes. {quality}</p>
{warnings}{plots}<h2>The response's sum of squares, and the masks</h2>
{maps}<h2>The first modes</h2>
{firstModes}<h2>Modes that were poked and read back</h2>
{readbacks}
<p>To restore it, run <code>kiloloop engine.toml</code>, or give <code>loop.toml</code> to <code>kiloloop ctl add</code>.</p>
</html>
)",
        fmt::arg("loop", escapedHtml(wiring.name)), fmt::arg("style", kStyle),
        fmt::arg("date", response.stack.header.date),
        fmt::arg("inputs", escapedHtml(fmt::format("{}", fmt::join(wiring.inputs, ", ")))),
        fmt::arg("output", escapedHtml(wiring.output)), fmt::arg("rate", response.rateHz),
        fmt::arg("amplitude", response.stack.header.amplitude.value_or(0)), fmt::arg("modes", calibration.modeCount()),
        fmt::arg("quality", escapedHtml(describeResponse(toJson(response)))), fmt::arg("warnings", warnings),
        fmt::arg("plots", plots(calibration)), fmt::arg("maps", maps(calibration)),
        fmt::arg("firstModes", firstModes(calibration)), fmt::arg("readbacks", readbackTable(calibration.readbacks)));
}

} // namespace kiloloop
