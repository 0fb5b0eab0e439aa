/* TOML: the guards before toml++, the typed readers, and the strings that we write. */
#include "base/text/text.h"
#include "base/toml/toml.h"
#include "tests/fuzz/harness.h"

static void check_string(struct arena *arena, const char *string, struct error *err)
{
	AUTO(buf) line = { 0 };
	struct toml document;

	buf_puts(&line, "key = ");
	toml_write_string(&line, string);
	require(toml_parse(arena, "written", buf_str(&line), &document, err), err);
	assert(streq(toml_text(&document, "key"), string));
}

static void read_as_each_type(struct arena *arena, const struct toml *value, struct error *err)
{
	static toml_reader *const readers[] = {
		toml_read_text,	      toml_read_texts,	  toml_read_flag,  toml_read_uint,
		toml_read_size,	      toml_read_duration, toml_read_mode,  toml_read_sha256,
		toml_read_image_path, toml_read_pairs,	  toml_read_table, toml_read_tables
	};

	for (size_t i = 0; i < ARRAY_LEN(readers); i++)
		accepted(readers[i](arena, value, arena_alloc(arena, sizeof(struct digest)), err),
			 err);
	if (value->string)
		check_string(arena, value->string, err);
	vec_each (item, value)
		read_as_each_type(arena, item, err);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct toml document;

	if (accepted(text_decode(arena, input, &input, err) &&
			     toml_parse(arena, "input", input, &document, err),
		     err))
		vec_each (member, &document)
			read_as_each_type(arena, member, err);
}
