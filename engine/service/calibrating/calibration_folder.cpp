#include "service/calibrating/calibration_folder.h"

#include "image/fits.h"

namespace kiloloop {

Json saveCalibrationFolder(const Path& folder, const Image& response, const Inversion& inversion, double cut,
                           const LoopSettings& measuredWith) {
    const auto fileOf = [&](std::string_view name) { return folder / (std::string{name} + ".fits"); };
    inversion.inverse({cut}).save(folder, Overwrite::Refuse);
    writeFits(fileOf("response"), response, Overwrite::Refuse);
    Json keys{{"normalize", measuredWith.sensor().flux == Flux::Summed},
              {"normalize_modes", false},
              {"alpha", 1},
              {"beta", -1}};
    // What was measured without them must be used without them, and the modes are new.
    for (const char* key : {"active_modes", "modal_gains", "mask", "pixel_gain", "dark", "reference"})
        keys[key] = Json();
    for (const Role role : {Role::Matrix, Role::Modes, Role::Dark, Role::Reference}) {
        const Path file = fileOf(keyOf(role));
        if (measuredWith[role]) writeFits(file, *measuredWith.image(role), Overwrite::Refuse);
        if (std::filesystem::exists(file)) keys[std::string{keyOf(role)}] = file.string();
    }
    return keys;
}

} // namespace kiloloop
