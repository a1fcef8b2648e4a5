#pragma once

#include "support/site.h"
#include "support/spots.h"

#include <fmt/format.h>
#include <numeric>

namespace kiloloop::test {

/// A loop's three cameras, each in a stream folder of its own: "tilt" and "pyramid" are pixels, "spots" is not.
class ThreeCameras {
public:
    static constexpr std::size_t kPixels = 64;
    static constexpr std::size_t kColumns = 2 * kPixels + 40;
    static constexpr std::size_t kRows = 7;
    static constexpr std::array<const char*, 3> kNames{"tilt", "spots", "pyramid"};

    explicit ThreeCameras(Site& site) : m_site(site) {
        site.writeImage("cm.fits", {kColumns, kRows}, matrix);
        site.writeImage("dark.fits", {8, 8}, Values(kPixels, 50));
        for (unsigned rank = 0; rank < 3; ++rank) create(rank);
    }

    const StreamFolder& folder(unsigned rank) const {
        return rank == 0 ? m_site.streams() : m_folders[rank - 1].folder();
    }
    void create(unsigned rank) {
        const StreamPlan plan =
            rank == 1 ? StreamPlan{{kSpots.width, kSpots.height}, PixelType::U16} : StreamPlan{{8, 8}};
        createStream(folder(rank), kNames[rank], plan, {}, Overwrite::Allow);
        m_writers[rank] = std::make_unique<StreamWriter>(folder(rank), kNames[rank]);
    }

    static std::string loop(std::string_view kind, std::string_view keys = "") {
        return fmt::format("[[loop]]\nname = 'main'\nkind = '{}'\noutput = 'out'\nmatrix = 'cm.fits'\n{}\n"
                           "[[loop.sensor]]\ninput = 'tilt'\ndark = 'dark.fits'\nnormalize = true\n"
                           "[[loop.sensor]]\ninput = 'spots'\nrank = 1\n{}"
                           "[[loop.sensor]]\ninput = 'pyramid'\nrank = 2\ndark = 'dark.fits'\nnormalize = true\n",
                           kind, keys, kSpots.keys());
    }

    static Values frame(unsigned rank, unsigned seed, bool lit = true) {
        if (rank == 1) return kSpots.frame(seed, lit ? 3000 : 0);
        return randomValues(kPixels, 10 * seed + rank, lit ? 100 : 3, lit ? 1000 : 50);
    }
    void publish(unsigned rank, const Values& pixels) { m_writers[rank]->publish<float>(pixels); }
    void publish(unsigned seed, std::optional<unsigned> dark = {}) {
        const std::array frames{frame(0, seed, dark != 0), frame(1, seed, dark != 1), frame(2, seed, dark != 2)};
        for (unsigned rank = 0; rank < 3; ++rank) publish(rank, frames[rank]);
    }
    /// The result of those frames. They are sent again if they get none, since a busy host can make a rank late.
    Values step(unsigned seed) {
        const std::uint64_t results = m_site.count("main_timing");
        for (int attempt = 0; attempt < 3; ++attempt) {
            Values result = m_site.stepBy([&] { publish(seed); });
            if (m_site.count("main_timing") != results) return result;
        }
        throw Error{"The same frames were rejected three times."};
    }

    static Exact values(unsigned seed) {
        Exact all;
        for (unsigned rank = 0; rank < 3; ++rank) {
            Exact part = rank == 1 ? kSpots.slopes(frame(1, seed)) : exact(frame(rank, seed));
            const double flux = std::accumulate(part.begin(), part.end(), -50.0 * kPixels);
            for (const double value : part) all.push_back(rank == 1 ? value : (value - 50) / flux);
        }
        return all;
    }
    Exact product(unsigned seed) const { return extracted(matrix, values(seed)); }

    void close() {
        for (unsigned seed = 0; seed < 20; ++seed) step(seed);
        m_site.ask("close");
        step(20);
    }
    /// Sends frames at 200 Hz, without waiting for their results, until the loop has opened. Says why it did.
    QString sendUntilOpen(std::optional<unsigned> dark = {}) {
        unsigned seed = 100;
        const auto opened = [&] {
            publish(++seed, dark);
            return !m_site.status()["closed"].toBool();
        };
        return pollUntil(opened, kTimeout, 5ms) ? m_site.status()["opened_because"].toString() : "It stayed closed.";
    }

    /// The pixels' columns are larger, so that each sensor counts in the result.
    Values matrix = [] {
        Values all = randomValues(kRows * kColumns, 1, 0.02F);
        for (std::size_t i = 0; i < all.size(); ++i)
            all[i] *= i % kColumns < kPixels || i % kColumns >= kPixels + 40 ? 20 : 1;
        return all;
    }();

private:
    static constexpr SpotCamera kSpots{};

    Site& m_site;
    std::array<TemporaryStreamFolder, 2> m_folders;
    std::array<std::unique_ptr<StreamWriter>, 3> m_writers;
};

} // namespace kiloloop::test
