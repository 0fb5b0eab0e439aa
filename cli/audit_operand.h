/* The operands and flags that `diff`, `scan`, `why` and `inspect` share. */
#pragma once

#include "audit/snapshot.h"
#include "cli/app.h"
#include "sbom/advisories/scan.h"

#define DB_FLAG_HELP "OSV advisories: a folder, a zip, or mirror:NAME[/PATH]"
#define WAIVE_FLAG_HELP "accept packages that cannot be matched: a purl type, or TYPE:NAME"

/* True for an SBOM or a lock, false for what can only be an image. */
bool audit_operand_is_file(const char *operand);

/* An image, with its evidence. Its inventory is empty unless it has an SBOM. */
MUST_CHECK bool audit_operand_read_image(struct app *app, const char *operand,
					 const char *platform_flag, struct snapshot *out,
					 struct error *err);

/* An image, an SBOM or a lock, with its packages. An image without an SBOM is searched. */
MUST_CHECK bool audit_operand_read(struct app *app, const char *operand, const char *platform_flag,
				   struct snapshot *out, struct error *err);

struct snapshots {
	VEC_OF(struct snapshot);
};

/* The same, but without @platform_flag it reads every platform of an image or lock. */
MUST_CHECK bool audit_operand_read_all(struct app *app, const char *operand,
				       const char *platform_flag, struct snapshots *out,
				       struct error *err);

/* Fills in the database from --db, downloading from a mirror what the @count inventories need. */
MUST_CHECK bool audit_flag_database(struct app *app, const struct strings *flags,
				    const struct inventory *const *inventories, size_t count,
				    struct scan_options *options, struct error *err);
