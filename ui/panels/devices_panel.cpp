#include "core/text.h"
#include "device/gpu_health.h"
#include "mvm/cpu/row_kernels.h"
#include "service/doctor.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/theme.h"

#include <QScrollBar>
#include <QTextBrowser>

namespace kiloloop::ui {
namespace {

using Properties = std::vector<std::pair<const char*, std::string>>;

QString escaped(std::string_view text) {
    return qt(text).toHtmlEscaped();
}

std::string memoryText(std::optional<std::size_t> used, std::size_t total) {
    return fmt::format("{} in use of {}", used ? formatBytes(static_cast<double>(*used)) : "unknown",
                       formatBytes(static_cast<double>(total)));
}

QString deviceSection(const std::string& device, const std::string& model, Properties properties,
                      std::span<const LoopSummary> loops) {
    std::vector<std::string> here;
    for (const LoopSummary& loop : loops) {
        const auto place = static_cast<std::size_t>(std::ranges::find(loop.devices, device) - loop.devices.begin());
        if (!loop.running() || place == loop.devices.size()) continue;
        const int held = place < loop.multiprocessors.size() ? loop.multiprocessors[place] : 0;
        here.push_back(held > 0 ? fmt::format("{} ({} multiprocessors)", loop.name, held) : loop.name);
    }
    properties.emplace(properties.begin(), "Loops", here.empty() ? "none" : fmt::format("{}", fmt::join(here, ", ")));
    QString html = "<p><b>" + escaped(device) + "</b> " + escaped(model) + "</p><table>";
    for (const auto& [name, value] : properties)
        html += QString{"<tr><td class=quiet>%1&nbsp;&nbsp;</td><td>%2</td></tr>"}.arg(name, escaped(value));
    return html + "</table>";
}

std::string figureText(std::optional<unsigned> figure, const char* unit, unsigned per = 1) {
    return figure ? fmt::format("{}{}", *figure / per, unit) : "unknown";
}

std::string throttlingText(const GpuHealth& health) {
    if (!health.throttledBy) return "unknown";
    return health.throttledBy->empty() ? "none" : fmt::format("⚠ by {}", fmt::join(*health.throttledBy, " and "));
}

QString describeDevices(std::span<const LoopSummary> loops) {
    QString html;
    for (const GpuInfo& gpu : gpuInventory().gpus) {
        const GpuHealth health = healthOf(gpu);
        html += deviceSection(
            DeviceId{gpu.index}.name(), gpu.name,
            {{"Load", figureText(health.loadPercent, "%") + ", " + figureText(health.milliwatts, " W", 1000)},
             {"Temperature", figureText(health.celsius, " °C")},
             {"Clock", fmt::format("{} of {} MHz", figureText(health.clockMhz, ""), gpu.clockMhz)},
             {"Memory clock", fmt::format("{} of {} MHz", figureText(health.memoryClockMhz, ""), gpu.memoryClockMhz)},
             {"Throttling", throttlingText(health)},
             {"Memory", memoryText(health.bytesInUse, gpu.memoryBytes)},
             {"Multiprocessors", std::to_string(gpu.multiprocessors)},
             {"Compute capability", fmt::format("{}.{}", gpu.major, gpu.minor)},
             {"L2 cache", formatBytes(static_cast<double>(gpu.l2Bytes))},
             {"PCI address", gpu.pciAddress},
             {"Driver", gpu.driver}},
            loops);
    }
    if (gpuInventory().gpus.empty()) html += "<p><b>No GPU</b>: " + escaped(gpuInventory().whyNone) + ".</p>";
    const CpuInfo cpu = cpuInfo();
    return html +
           deviceSection("cpu", cpu.name,
                         {{"Cores", fmt::format("{} at {} MHz, {}", cpu.cores, cpu.clockMhz, vectorInstructions())},
                          {"Memory", memoryText(cpu.bytesInUse, cpu.memoryBytes)},
                          {"L2 cache", formatBytes(static_cast<double>(cpu.l2Bytes)) + " a core"}},
                         loops);
}

QString describeRanks(std::span<const RankStatus> ranks, std::span<const LoopSummary> loops) {
    QString html;
    for (const RankStatus& rank : ranks) {
        std::vector<std::string> work;
        const std::string prefix = fmt::format("rank{}:", rank.rank);
        for (const LoopSummary& loop : loops) {
            for (std::size_t i = 0; i < std::min(loop.devices.size(), loop.deviceTimes.size()) && loop.running(); ++i) {
                if (loop.devices[i].starts_with(prefix))
                    work.push_back(fmt::format(" {} takes {:.1f} µs on {}.", loop.name, loop.deviceTimes[i].p50,
                                               loop.devices[i].substr(prefix.size())));
            }
        }
        html += QString{"<p>%1<b>Rank %2</b>: %3.%4</p>"}.arg(rank.silentSeconds ? "<span class=warning>⚠</span> " : "",
                                                              QString::number(rank.rank), escaped(describeRank(rank)),
                                                              escaped(fmt::format("{}", fmt::join(work, ""))));
    }
    return html;
}

QString describeFindings(const StreamFolder& folder) {
    QString html = "<p><b>Doctor</b></p>";
    for (const Finding& finding : examineHost(folder)) {
        html += QString{"<p>%1 %2: %3 <span class=quiet>%4</span></p>"}.arg(
            finding.remedy.empty() ? "✔" : "<span class=warning>⚠</span>", escaped(finding.topic),
            escaped(finding.text), escaped(finding.remedy));
    }
    return html;
}

class DevicesPanel : public QTextBrowser {
public:
    explicit DevicesPanel(EngineLink& link) : m_link(link), m_feed(1s, [this] { return planLook(); }) {
        setFrameShape(NoFrame);
        document()->setDefaultStyleSheet(
            QString{"p { margin: 4px 0 2px 0 } .quiet { color: %1 } .warning { color: %2 }"}.arg(
                colour::kQuiet.name(), colour::kWarning.name()));
        connect(&link, &EngineLink::statusChanged, this, [this] {
            if (document()->isEmpty()) m_feed.hurry();
        });
    }

private:
    Task planLook() {
        if (!isVisible() || m_link.folder().path().empty()) return {};
        return [this, loops = m_link.loops(), ranks = m_link.status().ranks, folder = m_link.folder()]() -> Delivery {
            return [this, html = describeRanks(ranks, loops) + describeDevices(loops) + describeFindings(folder)] {
                const int place = verticalScrollBar()->value();
                setHtml(html);
                verticalScrollBar()->setValue(place);
            };
        };
    }

    EngineLink& m_link;
    Feed m_feed;
};

} // namespace

QWidget* makeDevicesPanel(EngineLink& link) {
    return new DevicesPanel{link};
}

} // namespace kiloloop::ui
