#pragma once

#include "calibration/measuring/response.h"
#include "config/key_value.h"

namespace kiloloop {

/// The fields of a request to measure, which the command line's options have the names of.
class MeasuringFields {
public:
    /// Paths are relative to `base`.
    /// It throws for a field that is no option.
    MeasuringFields(const Json& fields, Path base);

    PokeLimits limits(const std::string& mirror) const;
    /// With no modes to poke.
    ResponseOptions responseOptions() const;
    /// With those too.
    ResponseOptions optionsOfMeasure() const;
    /// Throws for options that `measure` lacks, or cannot take together.
    void requireFitForMeasure() const;

    bool flag(const char* name) const;
    /// These three are unset where the field is absent.
    ImageSource image(const char* name) const;
    std::optional<double> number(const char* name, double least, double most) const;
    std::optional<unsigned> whole(const char* name, unsigned least, unsigned most) const;
    KeyValue operator[](const char* name) const { return {name, fieldOf(m_fields, name), m_base}; }

    Path out() const { return resolvePath((*this)["out"].text(), m_base); }
    Overwrite overwrite() const { return flag("force") ? Overwrite::Allow : Overwrite::Refuse; }

private:
    const Json& m_fields;
    Path m_base;
};

/// The fields of the answer.
Json toJson(const Response& response);
/// Those fields in sentences.
std::string describeResponse(const Json& answer);

} // namespace kiloloop
