#pragma once

#include "calibration/inverting/masked_response.h"
#include "core/progress.h"
#include "device/device_id.h"

namespace kiloloop {

inline constexpr double kDefaultCut = 0.1;

/// How the inverse treats what the sensor hardly sees. Both are shares of the largest singular value.
struct Damping {
    /// Singular values under this are left out.
    double cut = kDefaultCut;
    /// Tikhonov's parameter: the singular value of which half is corrected.
    double regularization = 0;
};

/// A control matrix and its modes. Applied to the response of mode k, the matrix gives unit vector k, but for damping.
struct Inverse {
    /// Throws unless `save` may write there. For use before long work.
    static void requireWritable(const Path& folder, Overwrite overwrite);
    /// As matrix.fits and modes.fits.
    void save(const Path& folder, Overwrite overwrite) const;

    Image matrix;
    Image modes;
};

/// A response's decomposition within its masks, from which an inverse with any damping can be made.
class Inversion {
public:
    struct Options {
        /// If unset, a GPU that runs no loop is taken for a large response, and otherwise the CPU.
        std::optional<DeviceId> device;
        /// No smaller cut will be asked for, which may allow quicker arithmetic.
        double smallestCut = 0;
    };
    enum class Order : std::uint8_t { LowFirst, BySingularValue };

    Inversion(const StreamFolder& folder, InversionInputs inputs, const Options& options, const Progress& progress);

    const MaskedResponse& response() const { return *m_response; }
    DeviceId device() const { return m_device; }
    /// The largest first. With given modes, they are of those modes scaled to unit length.
    std::span<const float> singularValues() const { return m_singularValues; }
    /// With the defaults for what is not given. Regularisation takes the place of a cut.
    Damping damping(std::optional<double> cut, std::optional<double> regularization) const;
    /// How many independent shapes are corrected. Without given modes, the inverse has that many.
    std::size_t modesKept(double cut) const;

    /// Its own modes are orthonormal, but for slaving. They are ordered low first only if the mirror's geometry is
    /// known.
    Inverse inverse(const Damping& damping, Order order = Order::LowFirst, const Progress& progress = {}) const;

private:
    void chooseAlgebra(const StreamFolder& folder, InversionInputs& inputs, const Options& options);
    void decompose(Dense<double> gram);
    double threshold(double share) const;

    DeviceId m_device;
    std::unique_ptr<LinearAlgebra> m_algebra;
    std::unique_ptr<MaskedResponse> m_response;
    std::vector<float> m_singularValues;
    /// Of the response's rows, each times its factor, against each other.
    Eigensystem m_eigen;
    std::vector<double> m_factors;
};

} // namespace kiloloop
