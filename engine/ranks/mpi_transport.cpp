#include "core/error.h"
#include "core/host_memory.h"
#include "core/threads.h"
#include "ranks/transport.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <list>

namespace kiloloop {
namespace {

/// Starting and ending wait for every rank, and MPI gives neither a deadline.
constexpr Duration kMaxStart = 60s;
constexpr Duration kMaxEnd = 3s;

/// A send or a receive, and the memory that MPI may use until it is over.
struct Transfer {
    /// Says whether it is over. `bytes` is then what came, which is 0 if it failed.
    bool test(int& bytes) noexcept {
        int done = 0;
        MPI_Status status;
        const bool failed = MPI_Test(&request, &done, &status) != MPI_SUCCESS;
        bytes = 0;
        if (failed) request = MPI_REQUEST_NULL;
        if (done != 0 && !failed) MPI_Get_count(&status, MPI_BYTE, &bytes);
        return failed || done != 0;
    }
    bool over() noexcept {
        int bytes = 0;
        return request == MPI_REQUEST_NULL || test(bytes);
    }

    AlignedVector<std::byte> memory;
    MPI_Request request = MPI_REQUEST_NULL;
};

class MpiTransport final : public Transport {
public:
    MpiTransport() {
        const PeriodicThread deadline{"kl-mpi", kMaxStart, [] {
                                          std::fputs("kiloloop: The other ranks did not start within a minute.\n",
                                                     stderr);
                                          std::_Exit(1);
                                      }};
        // Once any TCP connection has closed, Open MPI would look at the others only every 10 ms. This is in
        // microseconds.
        setenv("OMPI_MCA_mpi_event_tick_rate", "50", 0);
        int threading = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
        if (threading != MPI_THREAD_MULTIPLE)
            throw SetupError{"This MPI cannot be used from several threads.", "Use Open MPI 4.1 or later."};
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_rank(MPI_COMM_WORLD, &m_rank);
        MPI_Comm_size(MPI_COMM_WORLD, &m_size);
    }
    MpiTransport(const MpiTransport&) = delete;
    MpiTransport& operator=(const MpiTransport&) = delete;
    ~MpiTransport() override {
        const PeriodicThread deadline{"kl-mpi", kMaxEnd, [] {
                                          std::fputs("kiloloop: Ending without the other ranks, which do not answer.\n",
                                                     stderr);
                                          std::_Exit(1);
                                      }};
        std::fflush(stdout);
        MPI_Finalize();
    }

    unsigned rank() const noexcept override { return m_rank; }
    unsigned size() const noexcept override { return m_size; }
    std::unique_ptr<Sender> sender(unsigned peer, int tag, std::size_t capacity) override;
    std::unique_ptr<Receiver> receiver(unsigned peer, int tag, std::size_t capacity) override;

    /// Keeps a transfer whose owner has gone until it is over, which with a lost rank may be never.
    void adopt(Transfer transfer) {
        const std::scoped_lock lock{m_mutex};
        m_orphans.push_back(std::move(transfer));
        m_orphans.remove_if([](Transfer& orphan) { return orphan.over(); });
    }

private:
    int m_rank = 0;
    int m_size = 1;
    std::mutex m_mutex;
    std::list<Transfer> m_orphans;
};

struct Route {
    MpiTransport& transport;
    int peer;
    int tag;
};

class MpiSender final : public Sender {
public:
    MpiSender(Route route, std::size_t capacity)
        : m_route(route), m_plain{AlignedVector<std::byte>(capacity)}, m_confirmed{AlignedVector<std::byte>(capacity)} {
    }
    ~MpiSender() override {
        m_route.transport.adopt(std::move(m_plain));
        m_route.transport.adopt(std::move(m_confirmed));
    }

    std::span<std::byte> buffer() noexcept override { return next().over() ? next().memory : std::span<std::byte>{}; }
    void send(std::size_t bytes) noexcept override {
        Transfer& transfer = next();
        if ((&transfer == &m_confirmed ? MPI_Issend : MPI_Isend)(transfer.memory.data(), static_cast<int>(bytes),
                                                                 MPI_BYTE, m_route.peer, m_route.tag, MPI_COMM_WORLD,
                                                                 &transfer.request) != MPI_SUCCESS)
            transfer.request = MPI_REQUEST_NULL;
        ++m_sent;
    }
    bool busy() noexcept override { return !m_plain.over() || !m_confirmed.over(); }

private:
    /// One message in this many is over only once the other end has taken it.
    static constexpr unsigned kConfirmEvery = 16;

    Transfer& next() noexcept { return m_sent % kConfirmEvery == kConfirmEvery - 1 ? m_confirmed : m_plain; }

    Route m_route;
    Transfer m_plain;
    Transfer m_confirmed;
    unsigned m_sent = 0;
};

class MpiReceiver final : public Receiver {
public:
    MpiReceiver(Route route, std::size_t capacity)
        : m_route(route), m_transfer{AlignedVector<std::byte>(capacity)}, m_last(capacity) {}
    ~MpiReceiver() override {
        stop();
        m_route.transport.adopt(std::move(m_transfer));
    }

    std::span<const std::byte> poll() noexcept override {
        if (m_transfer.request == MPI_REQUEST_NULL && !listen()) return {};
        int bytes = 0;
        if (!m_transfer.test(bytes) || bytes == 0) return {};
        m_last.swap(m_transfer.memory);
        return std::span{m_last}.first(bytes);
    }

    void stop() noexcept override {
        if (m_transfer.request != MPI_REQUEST_NULL) MPI_Cancel(&m_transfer.request);
        m_transfer.over();
    }

private:
    bool listen() noexcept {
        return MPI_Irecv(m_transfer.memory.data(), static_cast<int>(m_transfer.memory.size()), MPI_BYTE, m_route.peer,
                         m_route.tag, MPI_COMM_WORLD, &m_transfer.request) == MPI_SUCCESS;
    }

    Route m_route;
    Transfer m_transfer;
    AlignedVector<std::byte> m_last;
};

std::unique_ptr<Sender> MpiTransport::sender(unsigned peer, int tag, std::size_t capacity) {
    return std::make_unique<MpiSender>(Route{*this, static_cast<int>(peer), tag}, capacity);
}

std::unique_ptr<Receiver> MpiTransport::receiver(unsigned peer, int tag, std::size_t capacity) {
    return std::make_unique<MpiReceiver>(Route{*this, static_cast<int>(peer), tag}, capacity);
}

} // namespace

bool builtWithMpi() {
    return true;
}

// Alone, MPI would start a daemon and open ports for nothing.
std::shared_ptr<Transport> joinRanks() {
    const char* processes = std::getenv("OMPI_COMM_WORLD_SIZE");
    if (processes == nullptr || std::string_view{processes} == "1") return nullptr;
    return std::make_shared<MpiTransport>();
}

} // namespace kiloloop
