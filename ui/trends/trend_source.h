#pragma once

#include "service/status.h"
#include "ui/trends/trend_history.h"

#include <QStringList>

namespace kiloloop {
class Playback;
}

namespace kiloloop::ui {

/// Where trends come from. For one worker thread.
class TrendSource {
public:
    virtual ~TrendSource() = default;

    /// What has come since the last call: every loop's figures, and the first value of each of the `streams` under its
    /// name.
    virtual TrendNews gather(const EngineStatus& status, const QStringList& streams) = 0;
};

std::unique_ptr<TrendSource> liveTrends();
/// It goes through the whole recording, a part in each call.
std::unique_ptr<TrendSource> recordedTrends(const Playback& playback);

} // namespace kiloloop::ui
