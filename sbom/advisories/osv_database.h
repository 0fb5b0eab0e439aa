/* Streams OSV records out of folders and zip exports, holding one in memory at a time. */
#pragma once

#include "sbom/advisories/scan_result.h"

/* A folder, searched at any depth for *.json and *.zip, or one such file. */
struct osv_source {
	const char *path;
	const char *name; /* for messages */
};

struct osv_sources {
	VEC_OF(struct osv_source);
};

/* @record has an "id", and lasts only for the call. @modified is zero if it has no date. */
typedef bool osv_visitor(void *context, const cJSON *record, int64_t modified, struct error *err);

/* Fails with FAULT_INPUT on a file that is no record, and on a source that holds none. */
MUST_CHECK bool osv_database_read(const struct osv_sources *sources, osv_visitor *visit,
				  void *context, struct database_facts *out, struct error *err);
