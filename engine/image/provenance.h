#pragma once

#include "image/shape.h"
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiloloop {

class FitsFile;

/// What had been done to one sensor's frames when an image was made of them.
struct SensorProvenance {
    bool operator==(const SensorProvenance&) const = default;

    /// Empty where its name would not fit in a header.
    std::string stream;
    /// Whether that stream held integers, and so came straight from a camera.
    bool integers = false;
    bool dark = false;
    bool pixelGain = false;
    bool normalized = false;
    bool centroids = false;
    /// The frames' mean sum, in calibrated counts.
    std::optional<double> flux;
};

/// What kiloloop writes in an image's header, so that a loop can catch a mismatch. Others' files have none of it.
struct Provenance {
    /// With today's date.
    static Provenance of(std::string kind);
    static Provenance read(const FitsFile& fits);
    void write(const FitsFile& fits) const;

    bool operator==(const Provenance&) const = default;

    /// "dark", "reference", "response", "matrix", "modes" or "gains"; "learned" for a filter from tuning; "mean" for
    /// what may be a dark or a reference.
    std::string kind;
    /// A name that modes share with the matrix, the gains and the response that are made for them.
    std::string basisId;
    std::string date;
    std::vector<SensorProvenance> sensors;
    std::optional<double> amplitude;
    /// Both in frames.
    std::optional<double> delay;
    std::optional<double> settling;
    /// No axes where it is not known.
    Shape mirror;
};

/// A name that depends only on the values of the modes.
std::string basisIdOf(std::span<const float> modes);

} // namespace kiloloop
