// The only C++ in the project: Debian has no TOML library in C.
#include <sstream>
#include <toml++/toml.h>

// The C interface calls its node type `toml`, which here is the library's namespace.
#define toml toml_c
extern "C" {
#include "base/toml/node.h"
}
#undef toml

namespace
{

struct bad_value {
	toml::source_position position;
	const char *problem;
};

const char *keep(arena *memory, std::string_view text, toml::source_position position)
{
	if (text.find('\0') != std::string_view::npos)
		throw bad_value{ position, "a string may not hold a NUL character" };
	return static_cast<const char *>(arena_copy(memory, text.data(), text.size()));
}

void convert(arena *memory, const toml::node &node, toml_c *out);

void add_item(arena *memory, toml_c *parent, const char *key, toml::source_position position,
	      const toml::node &node)
{
	toml_c *item = &parent->items[parent->len++];

	item->key = key;
	item->file = parent->file;
	item->line = position.line;
	item->column = position.column;
	convert(memory, node, item);
}

void convert(arena *memory, const toml::node &node, toml_c *out)
{
	if (const auto *table = node.as_table()) {
		out->type = TOML_TABLE;
		out->items = arena_array(memory, toml_c, table->size());
		for (auto &&[key, value] : *table)
			add_item(memory, out, keep(memory, key.str(), key.source().begin),
				 key.source().begin, value);
	} else if (const auto *array = node.as_array()) {
		out->type = TOML_ARRAY;
		out->items = arena_array(memory, toml_c, array->size());
		for (const auto &value : *array)
			add_item(memory, out, out->key, value.source().begin, value);
	} else if (const auto *string = node.as_string()) {
		out->type = TOML_STRING;
		out->string = keep(memory, string->get(), node.source().begin);
	} else if (const auto *integer = node.as_integer()) {
		out->type = TOML_INTEGER;
		out->integer = integer->get();
		out->is_octal = integer->flags() == toml::value_flags::format_as_octal;
	} else if (const auto *real = node.as_floating_point()) {
		out->type = TOML_FLOAT;
		out->real = real->get();
	} else if (const auto *truth = node.as_boolean()) {
		out->type = TOML_BOOL;
		out->truth = truth->get();
	} else {
		std::ostringstream text;

		text << toml::toml_formatter{ node };
		out->type = TOML_DATE;
		out->string = keep(memory, text.str(), node.source().begin);
	}
}

} // namespace

const char *toml_convert(struct arena *arena, const char *file, const char *text, size_t len,
			 toml_c *out)
{
	bad_value found;

	*out = {};
	out->file = file;
	out->line = out->column = 1;
	try {
		convert(arena, toml::parse(std::string_view(text, len)), out);
		return nullptr;
	} catch (const toml::parse_error &error) {
		std::string_view problem = error.description();

		found = { error.source().begin, static_cast<const char *>(arena_copy(
							arena, problem.data(), problem.size())) };
	} catch (const bad_value &bad) {
		found = bad;
	} catch (const std::bad_alloc &) {
		out_of_memory();
	}
	out->line = found.position.line;
	out->column = found.position.column;
	return found.problem;
}
