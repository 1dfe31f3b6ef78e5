// The only C++ file: no C parser of TOML is packaged by Debian.
#include "base/toml.h"

#undef fail // the C++ streams have a member of this name

#include <cmath>
#include <sstream>
#include <string>
#include <string_view>

#define TOML_HEADER_ONLY 1
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

namespace
{

constexpr size_t MOST_DOTS = 200;

// toml++ recurses once for each part of a dotted key, without a limit. Gives the line, or 0.
size_t find_endless_key(std::string_view text)
{
    size_t line = 1, dots = 0;

    for (const char c : text) {
        line += c == '\n';
        dots = c == '\n' || c == '=' || c == ',' ? 0 : dots + (c == '.');
        if (dots > MOST_DOTS)
            return line;
    }
    return 0;
}

json_t *convert(const toml::node &node, const std::string &path, json_t *lines)
{
    const std::string prefix = path.empty() ? path : path + ".";

    json_object_set_new(lines, path.c_str(), json_integer(node.source().begin.line));
    if (const auto *table = node.as_table()) {
        json_t *object = json_object();
        for (const auto &[key, value] : *table) {
            const std::string name(key.str());
            json_object_set_new(object, name.c_str(), convert(value, prefix + name, lines));
        }
        return object;
    }
    if (const auto *array = node.as_array()) {
        json_t *list = json_array();
        for (size_t i = 0; i < array->size(); i++)
            json_array_append_new(list, convert((*array)[i], prefix + std::to_string(i), lines));
        return list;
    }
    if (const auto *text = node.as_string())
        return json_stringn(text->get().data(), text->get().size());
    if (const auto *integer = node.as_integer())
        return json_integer(integer->get());
    if (const auto *flag = node.as_boolean())
        return json_boolean(flag->get());
    if (const auto *real = node.as_floating_point(); real && std::isfinite(real->get()))
        return json_real(real->get());

    std::ostringstream spelled; // dates, times, inf and nan
    node.visit([&](const auto &value) { spelled << value; });
    return json_string(spelled.str().c_str());
}

} // namespace

bool toml_parse(const char *text, size_t length, const char *name, toml_document *document,
                error *error)
{
    if (const size_t line = find_endless_key({text, length})) {
        error_set(error, EXIT_USAGE, "%s:%zu: over %zu dots in one key or phrase; break the line",
                  name, line, MOST_DOTS);
        return false;
    }
    try {
        const toml::table table = toml::parse(std::string_view(text, length));
        document->lines = json_object();
        document->values = convert(table, "", document->lines);
        return true;
    } catch (const toml::parse_error &problem) {
        error_set(error, EXIT_USAGE, "%s:%u: not valid TOML at column %u: %s", name,
                  problem.source().begin.line, problem.source().begin.column, problem.what());
    } catch (const std::exception &problem) {
        error_set(error, EXIT_ENVIRONMENT, "%s: %s", name, problem.what());
    }
    return false;
}

void toml_free(toml_document *document)
{
    json_decref(document->values);
    json_decref(document->lines);
    *document = {};
}
