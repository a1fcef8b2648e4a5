#include "config/json.h"

#include <QJsonDocument>

namespace kiloloop {

std::string compactJson(const QJsonValue& value) {
    // Qt writes only arrays and objects.
    const QByteArray wrapped = QJsonDocument{QJsonArray{} << value}.toJson(QJsonDocument::Compact);
    return wrapped.sliced(1, wrapped.size() - 2).toStdString();
}

std::string indentedJson(const QJsonObject& object) {
    return QJsonDocument{object}.toJson().toStdString();
}

} // namespace kiloloop
