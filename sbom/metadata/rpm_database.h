/* RPM's SQLite database, over libsqlite3, and the package headers in it. */
#pragma once

#include "oci/tree/content.h"

enum rpm_tag {
	RPM_NAME = 1000,
	RPM_VERSION = 1001,
	RPM_RELEASE = 1002,
	RPM_EPOCH = 1003,
	RPM_SUMMARY = 1004,
	RPM_VENDOR = 1011,
	RPM_LICENSE = 1014,
	RPM_URL = 1020,
	RPM_ARCHITECTURE = 1022,
	RPM_SOURCE_RPM = 1044,
	RPM_FOLDER_INDEXES = 1116,
	RPM_FILE_NAMES = 1117,
	RPM_FOLDER_NAMES = 1118,
	RPM_MODULARITY_LABEL = 5096,
};

struct rpm_header {
	struct str index, data;
};

struct rpm_headers {
	VEC_OF(struct rpm_header);
};

/*
 * @log is the database's write-ahead log, or NULL. Fails with FAULT_INPUT on damage, leaving in
 * @out what could be read.
 */
MUST_CHECK bool rpm_database_read(struct arena *arena, const struct store *store,
				  const struct tree_entry *file, const struct tree_entry *log,
				  struct rpm_headers *out, struct error *err);

/* False unless @blob is whole. The header borrows from it. */
bool rpm_header_parse(struct str blob, struct rpm_header *out);
/* A copy of the first string, or NULL if it is absent or empty. */
const char *rpm_header_text(struct arena *arena, const struct rpm_header *header, enum rpm_tag tag);
/* Zero if it is absent. */
uint32_t rpm_header_number(const struct rpm_header *header, enum rpm_tag tag);
struct strings rpm_header_paths(struct arena *arena, const struct rpm_header *header);
