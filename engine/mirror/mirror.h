#pragma once

#include "image/image.h"
#include "math/controller.h"
#include "stream/create_stream.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// A mirror's stream, for whatever writes to it off the frame path. No shape gets past it that is not finite, or is
/// beyond the stroke of any loop, in any process, that has this mirror.
class Mirror {
public:
    /// Takes the right to drive, for as long as this lives. `stroke` holds as well as the loops' own.
    Mirror(const StreamFolder& folder, const std::string& name, Bounds stroke = {});

    const Stream& stream() const { return m_writer.stream(); }
    /// Whether another program has written to it, or made it anew, since we did or took it.
    bool takenOver() const { return m_writer.intruded() || stream().stale(); }

    /// Throws unless `write` would take these values. `what` begins a sentence, as in "The pokes".
    void requireAllowed(std::span<const double> values, std::string_view what) const;
    /// The check reads files. `whenAllowed` is called between that and the writing, which can then be timed exactly.
    void write(std::span<const double> shape, std::string_view what, const std::function<void()>& whenAllowed = {});
    /// For a shape that lies between two that `requireAllowed` has taken.
    void writeAllowed(std::span<const double> shape) { m_writer.publish(shape); }
    /// These cells are empty, and may hold 0 whatever the stroke.
    void leaveOut(std::vector<std::size_t> cells) { m_empty = std::move(cells); }

private:
    StreamWriter m_writer;
    Bounds m_stroke;
    std::vector<std::size_t> m_empty;
};

/// Throws unless the stream holds f32 or f64. `what` would be written to it.
void requireUnrounded(const Stream& output, std::string_view what);

/// As `publishImage`, but if the stream is some loop's mirror, only what that mirror may take.
void loadImage(const StreamFolder& folder, const std::string& name, const BasicImage<double>& image,
               Overwrite overwrite);

} // namespace kiloloop
