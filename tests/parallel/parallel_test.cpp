#include "parallel_cases.h"
#include "support/suite.h"

#include <numbers>

namespace kiloloop::test {

class ParallelTest : public QObject {
    Q_OBJECT

    static std::vector<int> onceEach(Index places) {
        std::vector<int> visits(places + 2, 1);
        visits.front() = visits.back() = 0;
        return visits;
    }

    static constexpr std::array<Range, 12> kRanges{{{0, 0},
                                                    {9, 3},
                                                    {0, 1},
                                                    {-5, 28},
                                                    {7, 134},
                                                    {0, 512},
                                                    {3, 516},
                                                    {0, 4096},
                                                    {1, 4098},
                                                    {100, 20011},
                                                    {0, 1000003},
                                                    {Index{1} << 40, (Index{1} << 40) + 9001}}};
    std::unique_ptr<Executor> m_executor;

private slots:
    void init() { m_executor = std::make_unique<Executor>(onGpu() ? DeviceId{0} : DeviceId{}, 3); }
    void cleanup() { m_executor.reset(); }

    void forEachVisitsEveryIndexOnce() {
        for (const Range range : kRanges) {
            for (const Index components : {0, 1, 3})
                QCOMPARE(visitsOfForEach(*m_executor, range, components), onceEach(range.size() * components));
        }
    }

    void forEach2dVisitsEveryPointOnce() {
        for (const auto& [xs, ys] : {std::pair{kRanges[0], kRanges[3]},
                                     {kRanges[3], kRanges[1]},
                                     {kRanges[3], kRanges[4]},
                                     {kRanges[10], kRanges[2]},
                                     {kRanges[2], kRanges[9]}}) {
            QCOMPARE(visitsOfForEach2d(*m_executor, xs, ys, 2), onceEach(xs.size() * ys.size() * 2));
        }
    }

    void reduceKeepsTheOrderAndNeedsNoIdentity() {
        for (const Range range : kRanges) {
            const Stretch before{-99, range.begin - 1, true};
            const bool empty = range.size() == 0;
            QCOMPARE(joinIndices(*m_executor, range, before, false),
                     empty ? before : Stretch(range.begin, range.end - 1, true));
            QCOMPARE(joinIndices(*m_executor, range, before, true), empty ? before : Stretch(-99, range.end - 1, true));
        }
        QCOMPARE(joinComponents(*m_executor, {5, 3006}, 7), Stretch(5, 4 + 7 * 3001, true));
    }

    void matVecKeepsTheOrderOfEachRow() {
        for (const Range columns : {kRanges[2], kRanges[3], kRanges[6], kRanges[9]}) {
            const std::vector<Stretch> rows = joinRows(*m_executor, {10, 47}, columns);
            for (Index row = 10; row < 47; ++row)
                QCOMPARE(rows[row - 10], Stretch(row + columns.begin, row + columns.end - 1, true));
        }
    }

    void moreThanTwoToThe31Indices() {
        if (!onGpu()) QSKIP("Too slow on two cores; the GPU run does it.");
        const Range wide{1, (Index{5} << 30) + 1};
        QCOMPARE(sparseVisits(*m_executor, wide), 5 << 10);
        QCOMPARE(joinIndices(*m_executor, wide, {0, 0, false}, false), Stretch(1, wide.end - 1, true));
    }

    void aMinPlusProductFindsShortestPaths() {
        const std::vector<int> distances = minPlusDistances(*m_executor, 41);
        for (int node = 0; node < 41; ++node) QCOMPARE(distances[node], node);
    }

    void powerIterationFindsAKnownEigenvalue() {
        const double known = 1 / std::pow(2 * std::sin(std::numbers::pi / (4 * 300 + 2)), 2);
        VERIFY_BELOW(std::abs(largestEigenvalue(*m_executor, 300) / known - 1), 1e-10);
    }

    void theManualsExampleWorks() {
        const auto memory = m_executor->uploaded<float>(std::vector<float>{5, 9, 7, 1, 8, 2, 0, 0, 0});
        QCOMPARE(brightestPixel(*m_executor, memory.get(), memory.get() + 3, memory.get() + 6, 3), 5);
    }
};

[[maybe_unused]] const bool kParallel = registerSuite<ParallelTest>("parallel", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "parallel_test.moc"
