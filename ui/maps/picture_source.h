#pragma once

#include "stream/stream.h"
#include "ui/maps/picture.h"

namespace kiloloop::ui {

/// Polls a stream, without a semaphore, and turns its frames into pictures. For one worker thread.
class PictureSource {
public:
    /// Nothing if the last picture is still right.
    std::optional<Picture> look(const ViewRequest& request);

private:
    /// Says whether there is another frame, or another reason for having none.
    bool refresh(const ViewRequest& request);
    void readSlice(const Stream& stream, int slice);
    void readSlopes(const ViewRequest& request);
    void process(const ViewRequest& request, bool newFrame);

    ViewRequest m_request;
    std::optional<Stream> m_stream;
    std::optional<Stream> m_slopes;
    std::uint64_t m_count = 0;
    Instant m_changedAt;
    /// The newest frame, and the running mean.
    std::shared_ptr<const Image> m_frame;
    std::shared_ptr<const Image> m_mean;
    Picture m_picture;
};

} // namespace kiloloop::ui
