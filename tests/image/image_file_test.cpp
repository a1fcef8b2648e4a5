#include "image/fits.h"
#include "image/mask.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <numeric>

namespace kiloloop::test {

class ImageFileTest : public QObject {
    Q_OBJECT

    static Path writeHeader(const Site& site, const std::vector<std::pair<const char*, const char*>>& cards,
                            int dataBlocks) {
        std::string header;
        for (const auto& [key, value] : cards) header += fmt::format("{:8}= {:>20}{:50}", key, value, "");
        return site.writeText("made.fits", fmt::format("{:{}}", header + "END", 2880 * (1 + dataBlocks)));
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void npyIsReadInEveryTypeAndOrder() {
        const Site site;
        if (site.python("import numpy").status != 0) QSKIP("numpy is not installed.");
        QCOMPARE(site.python("import numpy as np\na = np.arange(24).reshape(2, 3, 4)\n"
                             "for t in 'u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8'.split():\n"
                             " for end in '<>':\n  for order in 'CF':\n"
                             "   np.save(f'{t}{end}{order}.npy', a.astype(end + t, order=order))\n"
                             "np.lib.format.write_array(open('three.npy', 'wb'), a, (3, 0))")
                     .errors,
                 "");
        int files = 0;
        Values counting(24);
        std::iota(counting.begin(), counting.end(), 0.0F);
        for (const Path& file : std::filesystem::directory_iterator{site.file()}) {
            const Image image = readImage(file);
            QVERIFY2(image.shape == (Shape{4, 3, 2}) && valuesOf(image) == counting, file.c_str());
            ++files;
        }
        QCOMPARE(files, 45);
    }

    void numpyFilesThatAreNotImagesAreNamed() {
        const Site site;
        if (site.python("import numpy").status != 0) QSKIP("numpy is not installed.");
        site.python("import numpy as np\nnp.save('c', np.ones(3, complex)); np.save('o', {}); np.savez('z', a=[1])\n"
                    "np.save('e', []); np.save('short', np.ones(99)); open('short.npy', 'a').truncate(500)");
        for (const auto& [name, words] : {std::pair{"c.npy", "complex"},
                                          {"o.npy", "Python objects"},
                                          {"z.npz", ".npz archive"},
                                          {"e.npy", "empty"},
                                          {"short.npy", "truncated"},
                                          {"c.npy[1]", "no HDUs"}})
            VERIFY_REFUSED(readImage(site.file(name)), words);
        VERIFY_REFUSED(writeFits(site.file("out.npy"), Image{{1}}, Overwrite::Refuse), "not .npy");
    }

    void anHduIsChosenByNumberOrName() {
        const Site site;
        if (site.python("import astropy").status != 0) QSKIP("astropy is not installed.");
        site.python("from astropy.io.fits import *\n"
                    "HDUList([PrimaryHDU([0.]), *(ImageHDU([i + 1.], name=n) for i, n in "
                    "enumerate('ABB'))]).writeto('a.fits')");
        for (const auto& [name, value] :
             {std::pair{"a.fits", 0}, {"a.fits[2]", 2}, {"a.fits[a]", 1}, {"a.fits[PRIMARY]", 0}})
            QCOMPARE(readImage(site.file(name)).values[0], value);
        VERIFY_REFUSED(readImage(site.file("a.fits[B]")), "more than one");
        VERIFY_REFUSED(readImage(site.file("a.fits[C]")), "0, 1 (A), 2 (B), 3 (B)");
        std::filesystem::resize_file(site.file("a.fits"), 7000);
        VERIFY_REFUSED(readImage(site.file("a.fits[2]")), "truncated");
        site.writeImage("a.fits[2]", {1}, Values{7});
        QCOMPARE(readImage(site.file("a.fits[2]")).values[0], 7);
    }

    void onlyAShortFileIsCalledTruncated() {
        const Site site;
        const auto refusal = [&](const Path& file) { return refusalOf([&] { readImage(file); }); };
        const auto made = [&](const char* simple, const char* bitpix, const char* key, const char* value, int blocks) {
            return refusal(writeHeader(
                site, {{"SIMPLE", simple}, {"BITPIX", bitpix}, {"NAXIS", "1"}, {"NAXIS1", "4"}, {key, value}}, blocks));
        };
        VERIFY_CONTAINS(made("T", "16", "OTHER", "1", 0), "truncated");
        QCOMPARE(made("T", "16", "BYTEORDR", "'BIG_ENDIAN'", 1), "");
        for (const auto& [message, words] :
             {std::pair{refusal(site.writeText("a.fits", "1 2 3\n")), "not FITS"},
              {refusal(site.writeText("a.fits", "")), "is empty"},
              {refusal(site.writeText("a.fits", "version https://git-lfs.github.com/spec/v1")), "Git LFS"},
              {made("F", "16", "OTHER", "1", 1), "SIMPLE = F"},
              {made("T", "-16", "OTHER", "1", 1), "BITPIX"},
              {made("T", "16", "UNSIGNED", "T", 1), "UNSIGNED"},
              {made("T", "-32", "BYTEORDR", "'LITTLE_ENDIAN'", 1), "LITTLE_ENDIAN"}}) {
            VERIFY_CONTAINS(message, words);
            QVERIFY2(!message.contains("truncated"), qPrintable(message));
        }
    }

    void aMaskWithNegativeValuesIsAnIndexMap() {
        Site site;
        site.create("in", {4});
        site.writeImage("cm.fits", {4, 1}, Values{1, 1, 1, 1});
        site.writeImage("map.fits", {4}, Values{-1, 0, 1, 2});
        site.start(mainLoop("extract", "matrix = 'cm.fits'\nmask = 'map.fits'"));
        QCOMPARE(site.step(Values{1000, 100, 10, 1}), Values{111});
        for (const auto& [mask, words] : {std::pair{Values(4), "all zeros"},
                                          {Values(4, -1), "nothing in use"},
                                          {Values{-1, 0.5, 1, 1}, "but also 0.5"}}) {
            site.writeImage("bad.fits", {4}, mask);
            VERIFY_REFUSED(site.set({{"mask", "bad.fits"}}), words);
        }
        QCOMPARE(valuesOf(maskWeights(Image{{9}, Values{0, 1, 2, 3, 4, 5, 6, 8, 7}}, "")), Values(9, 1));
        site.writeImage("response.fits", {4, 4}, randomValues(16, 1));
        const Outcome inverse =
            site.run({"invert", "response.fits", "--actuators", "map.fits", "--cut", "0", "--json", "--out", "c"});
        QCOMPARE(inverse.json()["modes"], 3);
    }

    void slopesThatLieSideBySideAreNotCalledTransposed() {
        Site site;
        site.create("in", {3, 6});
        site.writeImage("cm.fits", {6, 3, 2}, Values(36));
        const QString refusal = refusalOf([&] { site.start(mainLoop("extract", "matrix = 'cm.fits'")); });
        VERIFY_CONTAINS(refusal, "side by side");
        QVERIFY(!refusal.contains("transpos"));
    }

    void invertNoticesActuatorsAlongTheFastestAxis() {
        const Site site;
        site.writeImage("response.fits", {3, 8}, randomValues(24, 1));
        site.writeImage("mask.fits", {4, 2}, Values(8, 1));
        const Outcome masked = site.run({"invert", "response.fits", "--mask", "mask.fits", "--out", "c"});
        QCOMPARE(masked.status, 2);
        VERIFY_CONTAINS(masked.errors, "3 actuators lie along the fastest axis");
        VERIFY_CONTAINS(site.run({"invert", "response.fits", "--out", "c"}).errors, "fastest axis");
    }
};

[[maybe_unused]] const bool kImageFile = registerSuite<ImageFileTest>("image_file");

} // namespace kiloloop::test

#include "image_file_test.moc"
