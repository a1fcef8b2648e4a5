#include "service/calibrating/calibration_commands.h"
#include "core/text.h"
#include "image/fits.h"
#include "service/calibrating/report.h"
#include "service/saved_configuration.h"

namespace kiloloop {

namespace {

constexpr std::array kFolderFiles{"matrix.fits",    "modes.fits", "response.fits", "mask.fits",  "actuators.fits",
                                  "reference.fits", "loop.toml",  "engine.toml",   "report.html"};

CalibrateOptions optionsFrom(const MeasuringFields& fields, const std::string& mirror) {
    CalibrateOptions options{.limits = fields.limits(mirror),
                             .response = fields.responseOptions(),
                             .modes = fields.image("modes"),
                             .cut = fields.number("cut", 0, 0.999999),
                             .regularization = fields.number("regularize", 0, 1e3),
                             .slave = fields.flag("slave")};
    const bool hasKind = !fields["kind"].json().is_null();
    const BasisRequest basis{
        .kind = static_cast<BasisRequest::Kind>(hasKind ? fields["kind"].choice(BasisRequest::kKindNames) : 0),
        .influence = fields.image("influence"),
        .count = fields.whole("count", 1, 1'000'000)};
    if (hasKind || basis.influence || basis.count) options.basis = basis;
    if (options.basis && options.modes)
        throw SetupError{"Given 'modes' leave no basis for 'kind', 'count' or 'influence' to make."};
    return options;
}

void requireFreeFolder(const Path& folder, Overwrite overwrite) {
    if (!std::filesystem::is_directory(folder)) return requireFolderCanBeMade(folder);
    for (const char* name : kFolderFiles) requireWritable(folder / name, overwrite);
}

/// What was measured holds only for the arithmetic that it was measured through.
void requireSameSensors(const LoopSettings& then, const LoopSettings& now) {
    const auto same = [](SensorSettings a, const SensorSettings& b) {
        a.light = b.light;
        return a == b;
    };
    if (!std::ranges::equal(then.sensors, now.sensors, same))
        throw Error{"The sensor's calibration changed during the measurement.", "Calibrate again."};
}

/// The files are written first, and take their names once the loop has accepted them.
void saveAndLoad(Engine& engine, Loop& loop, const LoopCalibration& result, const LoopSettings& measuredWith,
                 const Path& folder, Overwrite overwrite) {
    SavedFiles files{engine, {overwrite}};
    const auto inFolder = [&](const std::string& name, const std::shared_ptr<const Image>& image) {
        return ImageSource{.kind = ImageSource::Kind::File, .where = folder / (name + ".fits"), .image = image};
    };
    Configuration whole = configurationOf(engine, false);
    Configuration::Entry& own =
        *std::ranges::find(whole.loops, loop.name(), [](const auto& entry) { return entry.settings.wiring.name; });
    result.putInto(own.settings, [&](const std::string& name, const std::shared_ptr<const Image>& image) {
        files.addImage(inFolder(name, image).where, *image);
        return inFolder(name, image);
    });
    files.addImage(folder / "response.fits", result.response.stack);
    files.addImage(folder / "mask.fits", result.mask);
    files.addImage(folder / "actuators.fits", result.actuators);
    files.addText(folder / "report.html", calibrationReport(result, measuredWith.wiring));
    files.addConfiguration(folder / "loop.toml", {.style = loop.style(), .loops = {{own.settings}}});
    files.addConfiguration(folder / "engine.toml", whole);

    std::vector<std::string> dropped;
    loop.change([&](LoopSettings& settings) {
        requireSameSensors(measuredWith, settings);
        dropped = result.putInto(settings, inFolder);
        return fmt::format("Loaded the calibration in {}, with {} modes.", folder.string(), result.modeCount());
    });
    try {
        files.commit();
    } catch (const Error&) {
        engine.undo(loop.name(), false);
        throw;
    }
    if (!dropped.empty())
        engine.events().add(
            Severity::Warning, loop.name(),
            fmt::format("These were for other modes, and are no longer set: {}.", fmt::join(dropped, ", ")));
}

void warn(Engine& engine, const Loop& loop, const Response& response) {
    for (const std::string& warning : response.warnings) engine.events().add(Severity::Warning, loop.name(), warning);
}

} // namespace

Json measureThroughLoop(Engine& engine, Loop& loop, const MeasuringFields& fields, Instant askedAt) {
    requireFitsWritable(fields.out(), fields.overwrite());
    const ResponseOptions options = fields.optionsOfMeasure();
    Json answer;
    loop.runJob(askedAt, [&](const Calibration& calibration, const Progress& progress) {
        PokingBench bench{engine.snapshot().folder, CameraSpec::ofLoop(calibration),
                          fields.limits(calibration.settings.wiring.output), progress};
        const Response response = measureResponse(bench, options, progress);
        writeFits(fields.out(), response.stack, fields.overwrite());
        warn(engine, loop, response);
        answer = toJson(response);
    });
    return answer;
}

Json calibrateLoop(Engine& engine, Loop& loop, const MeasuringFields& fields, Instant askedAt) {
    const Path folder = fields.out();
    requireFreeFolder(folder, fields.overwrite());
    Json answer;
    loop.runJob(askedAt, [&](const Calibration& calibration, const Progress& progress) {
        const LoopCalibration result{engine.snapshot().folder, calibration,
                                     optionsFrom(fields, calibration.settings.wiring.output), progress};
        progress.report(0.98, "Saving and loading");
        const bool made = !std::filesystem::exists(folder);
        makeFolder(folder);
        try {
            saveAndLoad(engine, loop, result, calibration.settings, folder, fields.overwrite());
        } catch (const std::exception&) {
            if (std::error_code notEmpty; made) std::filesystem::remove(folder, notEmpty);
            throw;
        }
        warn(engine, loop, result.response);
        answer = toJson(result.response);
        answer["modes"] = result.modeCount();
        answer["singular_values"] = result.singularValues;
        answer["folder"] = folder.string();
        answer["took_reference"] =
            std::ranges::any_of(result.references, [](const auto& image) { return image != nullptr; });
        answer["readback"] = jsonArray(result.readbacks, [](const Readback& each) {
            return Json{{"mode", each.mode}, {"gain", each.gain}, {"crosstalk", each.crosstalk}};
        });
    });
    return answer;
}

} // namespace kiloloop
