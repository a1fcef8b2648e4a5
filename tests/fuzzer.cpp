#include "camera/pixel_format.h"
#include "core/error.h"
#include "core/text.h"
#include "image/npy.h"
#include "service/commands.h"
#include "service/playback/recorded_log.h"
#include "tracks/batch_searcher.h"
#include "tracks/readers.h"
#include "tracks/scores.h"

// libFuzzer's way into all that we parse ourselves. The first byte picks the parser.
namespace kiloloop {
namespace {

void fuzzStreamHeader(std::string_view bytes) {
    constexpr std::size_t kFileSize = 1632;
    const StreamLayout layout = parseLayout(std::as_bytes(std::span{bytes}), kFileSize);
    if (layout.at.end > kFileSize ||
        (!layout.gpu && layout.at.pixels + layout.depth * layout.frameBytes > layout.at.end))
        std::abort();
}

void fuzzRequest(std::string_view line) {
    static const TemporaryStreamFolder streams;
    static Engine engine{streams.folder()};
    // Those that write files would write them anywhere.
    const std::string command = lowercase(trimmed(textOf(fieldOf(Json::parse(line, nullptr, false), "command"))));
    if (command == "save" || command == "record") return;
    if (engine.snapshot().members.empty()) {
        engine.add(Configuration::parse(
            "[[loop]]\nname='a'\nkind='control'\ninput='i'\noutput='o'\nmatrix='stream:m'\nstroke=1", "/"));
    }
    if (answerLine(engine, line).find("\"ok\":") == std::string::npos) std::abort();
}

Path asFile(const char* name, std::string_view bytes) {
    static const TemporaryStreamFolder folder;
    const Path file = Path{folder.folder().path()} / name;
    writeFile(file, bytes, Overwrite::Allow);
    return file;
}

void fuzzNpy(std::string_view bytes) {
    const Image image = readNpy<float>(inspectNpy(asFile("ao_image.npy", bytes)));
    if (image.values.size() != image.shape.elements()) std::abort();
}

void fuzzLog(std::string_view bytes) {
    const Path file = asFile("ao_20270101T020121.830_events.log", bytes);
    if (!std::ranges::is_sorted(RecordedLog::read(file.parent_path()).events, {}, &Event::firstTime)) std::abort();
}

void fuzzCameraFrame(std::string_view bytes) {
    std::array<std::uint8_t, 7> header{};
    if (bytes.size() < header.size()) return;
    std::copy_n(bytes.begin(), header.size(), header.begin());
    const std::uint32_t code = bitsAs<std::uint32_t>(std::array{header[0], header[1], header[2], header[3]});
    const CameraFrame frame{header[4], header[5], code, header[6],
                            std::as_bytes(std::span{bytes.substr(header.size())})};
    const PixelFormat format{code};
    std::vector<std::byte> pixels(frame.width * frame.height * sizeOf(format.type()));
    if (format.isWhole(frame)) format.unpack(frame, pixels.data());
}

void fuzzEvent(tracks::Collision collision) {
    static tracks::BatchSearcher searcher{DeviceId{}, 1};
    const auto event = std::make_shared<const tracks::Collision>(std::move(collision));
    searcher.pack({event});
    searcher.start();
    const std::vector<tracks::Track> found = searcher.tracks(0, *event);
    if (std::ranges::any_of(found, [](const tracks::Track& track) { return track.size() < 3; })) std::abort();
    tracks::Scores{}.add(*event, found);
}

} // namespace
} // namespace kiloloop

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace kiloloop;
    if (size == 0) return 0;
    const std::string_view input{reinterpret_cast<const char*>(data) + 1, size - 1};
    try {
        if (data[0] == 'h') fuzzStreamHeader(input);
        if (data[0] == 'r') fuzzRequest(input);
        if (data[0] == 'c') Configuration::parse(input, "/loops.toml");
        if (data[0] == 'n') fuzzNpy(input);
        if (data[0] == 'l') fuzzLog(input);

        if (data[0] == 'p') fuzzCameraFrame(input);
        if (data[0] == 'b') fuzzEvent(tracks::parseBinary(input));
        if (data[0] == 'j') fuzzEvent(tracks::parseJson(input));
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
    return 0;
}
