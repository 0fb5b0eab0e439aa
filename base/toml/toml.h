/*
 * TOML: reading tables into typed values, with errors that give file, line and column.
 *
 *	const struct toml_field fields[] = {
 *		{ "suite", TOML_TEXT(&apt->suite), .required = true },
 *		{ "docs", TOML_FLAG(&apt->docs) },
 *		{ 0 },
 *	};
 *	return toml_read(arena, table, fields, err);
 */
#pragma once

#include "base/digest.h"
#include "base/memory/vec.h"
#include "base/toml/node.h"

#define TOML_MAX_SIZE (32 * MIB)

/* @text comes from text_decode(); @file is only for messages. */
MUST_CHECK bool toml_parse(struct arena *arena, const char *file, struct str text, struct toml *out,
			   struct error *err);
MUST_CHECK bool toml_load(struct arena *arena, const char *path, struct toml *out,
			  struct error *err);

/* Both take NULL, and yield NULL for a missing key. vec_each() walks a table or an array. */
const struct toml *toml_get(const struct toml *table, const char *key);
const char *toml_text(const struct toml *table, const char *key);

/* FAULT_INPUT at @node's position. toml_fail_within() puts that before an existing error. */
#define toml_fail(node, err, ...) \
	(error_set(err, FAULT_INPUT, __VA_ARGS__), toml_fail_within(node, err))
#define toml_fail_within(node, err) \
	fail_within(err, "%s:%u:%u", (node)->file, (node)->line, (node)->column)

typedef bool toml_reader(struct arena *arena, const struct toml *value, void *out,
			 struct error *err);

struct toml_field {
	const char *key;
	toml_reader *read;
	void *out; /* left alone when the key is absent, so set defaults first */
	bool required;
};

/* Reads each of @fields, and refuses any other key by naming the nearest. */
MUST_CHECK bool toml_read(struct arena *arena, const struct toml *table,
			  const struct toml_field *fields, struct error *err);

/* Pairs a reader with a destination, which must have the type that the reader writes. */
#define TOML_INTO(reader, type, out) reader, _Generic((out), type * : (out))

#define TOML_TEXT(out) TOML_INTO(toml_read_text, const char *, out)
#define TOML_TEXTS(out) TOML_INTO(toml_read_texts, struct strings, out)
#define TOML_FLAG(out) TOML_INTO(toml_read_flag, bool, out)
#define TOML_UINT(out) TOML_INTO(toml_read_uint, uint64_t, out)
#define TOML_SIZE(out) TOML_INTO(toml_read_size, uint64_t, out)
#define TOML_DURATION(out) TOML_INTO(toml_read_duration, uint64_t, out) /* milliseconds */
#define TOML_MODE(out) TOML_INTO(toml_read_mode, int, out)
#define TOML_SHA256(out) TOML_INTO(toml_read_sha256, struct digest, out)
#define TOML_IMAGE_PATH(out) TOML_INTO(toml_read_image_path, const char *, out) /* normalised */
#define TOML_PAIRS(out) TOML_INTO(toml_read_pairs, struct strings, out) /* table to "key=value" */
#define TOML_ANY(out) TOML_INTO(toml_read_any, const struct toml *, out)
#define TOML_SUBTABLE(out) TOML_INTO(toml_read_table, const struct toml *, out)
#define TOML_TABLES(out) TOML_INTO(toml_read_tables, const struct toml *, out) /* [[key]] */

toml_reader toml_read_text, toml_read_texts, toml_read_flag, toml_read_uint, toml_read_size,
	toml_read_duration, toml_read_mode, toml_read_sha256, toml_read_image_path, toml_read_pairs,
	toml_read_any, toml_read_table, toml_read_tables;

/* Appends @text as a quoted TOML string. */
void toml_write_string(struct buf *out, const char *text);
