# shellcheck shell=bash
# What the other scripts share. All of it speaks on standard error, which leaves standard output to the program.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

engine_packages=(g++ cmake ninja-build pkg-config libcfitsio-dev libtomlplusplus-dev libfmt-dev libhwy-dev libopenblas-dev
    liblapacke-dev libkissfft-dev nlohmann-json3-dev libcli11-dev libaravis-dev libusb-1.0-0-dev libopenmpi-dev)
# shellcheck disable=SC2034
build_packages=("${engine_packages[@]}" qt6-base-dev qt6-qpa-plugins libqcustomplot-dev fonts-dejavu-core)

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "kiloloop: there is no apt here; this needs the equivalents of Debian's $*" >&2
        return
    fi
    local missing=() package as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "kiloloop: installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# build FOLDER TARGET [CMAKE_OPTION...]
build() {
    local folder=$root/$1 target=$2 generator=()
    shift 2
    [[ -e $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    if (($#)) || [[ ! -e $folder/build.ninja ]]; then
        cmake -S "$root" -B "$folder" "${generator[@]}" "$@" >&2
    fi
    cmake --build "$folder" --target "$target" --parallel "$(nproc)" >&2
}

# Makes the environment build/python, with the package installed as users get it.
build_python() {
    install_missing python3-dev python3-venv
    local folder=$root/build/python
    [[ -e $folder/bin/pip ]] || /usr/bin/python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet -r "$root/python/requirements-checks.txt" >&2
    "$folder/bin/pip" install --quiet --no-build-isolation --config-settings "build-dir=$folder/native" \
        --config-settings "cmake.define.KILOLOOP_WERROR=${CI:-0}" "$root/python" >&2
}

# run_tests FOLDER [CTEST_OPTION...]: CTest counts suites, so Qt Test's counts of cases are added up too.
run_tests() {
    local folder=$root/$1 status=0
    shift
    ctest --test-dir "$folder" --output-on-failure --no-tests=error "$@" || status=$?
    awk '/^Totals:/ { passed += $2; failed += $4; skipped += $6 }
         /^SKIP   : [a-z_]+\.gpu:/ { skipped += 1 }
         END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$folder/Testing/Temporary/LastTest.log"
    return "$status"
}
