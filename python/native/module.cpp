#include "core/error.h"
#include "shared_stream.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <unistd.h>

namespace kiloloop {
namespace {

namespace nb = nanobind;
using Bytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;

/// While Python shuts down, it ends any daemon thread that asks for the interpreter back, by unwinding it. Through
/// nanobind that would abort the process, so such a thread is left to wait for the end instead.
class WithoutGil {
public:
    WithoutGil() = default;
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil() {
        try {
            PyEval_RestoreThread(m_state);
        } catch (...) {
            for (;;) pause();
        }
    }

private:
    PyThreadState* m_state = PyEval_SaveThread();
};

/// Hands the memory over to numpy. Python gives it its type and shape.
Bytes toNumpy(AlignedVector<std::byte> bytes) {
    auto* owned = new AlignedVector<std::byte>{std::move(bytes)};
    const nb::capsule owner{owned,
                            [](void* vector) noexcept { delete static_cast<AlignedVector<std::byte>*>(vector); }};
    return Bytes{owned->data(), {owned->size()}, owner};
}

void raiseOurError(const std::exception_ptr& thrown, void* /*unused*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        const nb::object type = nb::module_::import_("kiloloop.errors").attr("Error");
        const nb::object message = nb::bytes{error.what()}.attr("decode")("utf-8", "replace");
        PyErr_SetObject(type.ptr(),
                        type(message, std::string{kErrorCodeNames[static_cast<std::size_t>(error.code())]}).ptr());
    }
}

std::tuple<std::uint64_t, Bytes> readNewest(const SharedStream& shared) {
    StreamFrame frame = [&] {
        const WithoutGil unlocked;
        return copyNewestFrame(shared.stream());
    }();
    return {frame.number, toNumpy(std::move(frame.image.bytes))};
}

void writeFrame(SharedStream& shared, const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& frame, int type,
                std::optional<double> acquired) {
    std::vector<std::size_t> axes(std::make_reverse_iterator(frame.shape_ptr() + frame.ndim()),
                                  std::make_reverse_iterator(frame.shape_ptr()));
    if (frame.itemsize() != sizeOf(static_cast<PixelType>(type))) throw SetupError{"The array is not of that type."};
    if (acquired && (std::isnan(*acquired) || *acquired < 0 || *acquired > 1e11))
        throw SetupError{"'acquired' must be in seconds since 1970."};
    const WithoutGil unlocked;
    shared.write(frame.data(), static_cast<PixelType>(type), Shape{std::move(axes)},
                 acquired ? std::optional{Timestamp::ofSeconds(*acquired)} : std::nullopt);
}

/// Each frame's number, its times of writing and acquisition, the frames lost before it, and its pixels.
std::vector<std::tuple<std::uint64_t, double, double, std::uint64_t, Bytes>> catchUp(RingFollower& follower) {
    std::vector<std::tuple<std::uint64_t, double, double, std::uint64_t, Bytes>> frames;
    follower.catchUp([&](const FollowedFrame& frame) {
        frames.emplace_back(frame.number, frame.times.written.inSeconds(), frame.times.acquired.inSeconds(),
                            frame.lostBefore, toNumpy({frame.pixels.begin(), frame.pixels.end()}));
    });
    return frames;
}

bool create(const std::string& folder, const std::string& name, std::vector<std::size_t> axes, int type,
            std::size_t depth, bool replace) {
    const StreamPlan plan{
        .frame = Shape{std::move(axes)}, .type = static_cast<PixelType>(type), .ringDepth = depth, .permanent = true};
    // As with `kiloloop load`, a stream that is being driven is not taken away from its writer.
    std::optional<StreamWriter> old;
    if (replace && StreamFolder{folder}.has(name)) old.emplace(StreamFolder{folder}, name).drive();
    return createStream(StreamFolder{folder}, name, plan, {}, replace ? Overwrite::Allow : Overwrite::Refuse);
}

} // namespace
} // namespace kiloloop

NB_MODULE(_streams, module) { // NOLINT: nanobind's macro.
    using namespace kiloloop;
    nb::register_exception_translator(raiseOurError);
    nb::set_leak_warnings(false); // A daemon thread may hold a stream when the interpreter ends.
    module.def("standard_folder", [] { return StreamFolder::standard().path(); });
    module.def("create", create, nb::call_guard<WithoutGil>());
    nb::class_<SharedStream>(module, "SharedStream")
        .def(nb::init<const std::string&, const std::string&, bool>())
        .def_prop_ro("axes", [](const SharedStream& shared) { return shared.stream().layout().frameShape().axes(); })
        .def_prop_ro("type", [](const SharedStream& shared) { return static_cast<int>(shared.stream().layout().type); })
        .def_prop_ro("count", [](const SharedStream& shared) { return shared.stream().count(); })
        .def("stale", [](const SharedStream& shared) { return shared.stream().stale(); })
        .def("read", readNewest)
        .def("write", writeFrame, nb::arg("frame"), nb::arg("type"), nb::arg("acquired").none())
        .def(
            "wait",
            [](SharedStream& shared, std::uint64_t seen, double seconds, double spin) {
                return shared.await(seen, fromSeconds(seconds), fromSeconds(spin));
            },
            nb::call_guard<WithoutGil>());
    nb::class_<RingFollower>(module, "Follower")
        .def(
            "__init__",
            [](RingFollower* follower, const SharedStream& shared) {
                new (follower) RingFollower{shared.stream(), RingFollower::From::Now};
            },
            nb::keep_alive<1, 2>())
        .def("catch_up", catchUp);
}
