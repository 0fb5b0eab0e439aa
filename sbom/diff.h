/* What differs between the packages of two inventories, whoever wrote them. */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

/* In the order that they are listed. */
enum change_kind {
	CHANGE_REHASHED, /* the same version, but other bytes */
	CHANGE_DOWNGRADED,
	CHANGE_UPGRADED,
	CHANGE_REPLACED, /* a version that is neither older nor newer, such as another commit */
	CHANGE_RELICENSED,
	CHANGE_ADDED,
	CHANGE_REMOVED,
	CHANGE_KINDS
};

/* An addition has no `from` and a removal no `to`. */
struct package_change {
	enum change_kind kind;
	const struct component *from, *to;
	bool license_changed;
	int64_t growth; /* in bytes, installed or else downloaded; zero if unknown */
};

struct package_changes {
	VEC_OF(struct package_change); /* by kind, then ecosystem and name */
	size_t counts[CHANGE_KINDS], unchanged;
};

/* What only one side states, such as a hash or a licence, is no change. */
struct package_changes inventory_diff(struct arena *arena, const struct inventory *from,
				      const struct inventory *to);

/* The package as it is now, or as it was if it is gone. */
const struct component *package_change_subject(const struct package_change *change);
const char *change_kind_name(enum change_kind kind); /* "upgraded" */
/* "sha256:…", another tool's kind of hash, or NULL. */
const char *component_hash(struct arena *arena, const struct component *component);

/* One line: "+ jq 1.6", "- …", "~ curl 7.88.1-10 -> 7.88.1-11", or "! …" for other bytes. */
const char *package_change_text(struct arena *arena, const struct package_change *change);
/* "2 upgraded, 1 added", or "no package changed". */
const char *package_changes_summary(struct arena *arena, const struct package_changes *changes);
/* {"added": […], "removed": […], "changed": […]} */
cJSON *package_changes_to_json(const struct package_changes *changes);
