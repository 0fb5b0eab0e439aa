/* The SLSA v1 provenance predicate of a build. docs/reference/evidence.md has its build type. */
#pragma once

#include "provenance/evidence.h"
#include "provenance/repositories.h"

#define BUILD_TYPE "urn:imgbuild:build:v1"
#define DEFAULT_BUILDER_ID "urn:imgbuild:builder:local"

/* Something that went into the image. */
struct material {
	const char *name;
	const char *uri; /* a purl, or NULL */
	struct digest digest;
	const char *mirror; /* NULL for a local file */
	const char *commit; /* for git, or NULL */
	const char *stage;  /* the earlier stage that it went into, or NULL */
};

struct materials {
	VEC_OF(struct material);
};

/* An entry of a cache in a registry, whose signer's word stands for work that was not done here. */
struct reused_entry {
	const char *label;
	struct digest key, manifest;
	struct digest signer; /* a key's fingerprint */
};

struct reused_entries {
	VEC_OF(struct reused_entry);
};

/* The git checkout that a recipe lies in. */
struct source_state {
	const char *commit;	/* NULL outside one */
	const char *repository; /* the "origin" remote without credentials, or NULL */
	const char *path;	/* of the recipe within it */
	struct strings refs;	/* "refs/heads/main" and the like, the likeliest first */
	bool dirty;
};

struct build_facts {
	const char *image_name, *image_version;
	struct strings platforms;
	struct material recipe, lock;
	const char *dockerfile; /* the options of its build, as JSON; NULL for a recipe */
	struct source_state source;
	struct materials materials;
	int64_t epoch;
	const char *isolation; /* "namespaces", "chroot", or "none" if nothing ran */
	const char *compressor;
	bool adopted_mirrors;
	struct strings cached_stages;
	struct examined_repositories repositories;
	struct reused_entries reused;
	const char *builder_id;
	int64_t started, finished;
};

cJSON *slsa_predicate(const struct build_facts *facts);

/* What a provenance record says, whichever tool wrote it. Where it is silent, all is zero. */
struct build_claims {
	const char *build_type, *builder_id;
	const char *image_name;
	const char *repository, *commit; /* other builders end the URL in "@REF" or "#REF" */
	struct strings refs;
	int64_t finished;
	bool is_clean, used_approved_mirrors;
	bool did_own_work; /* ours, and from no cache in a registry */
	const char *isolation, *compressor;
	struct digest recipe, lock;
	const char *dockerfile;
	struct examined_repositories repositories;
	struct materials materials;
};

struct build_claims slsa_read(struct arena *arena, const struct record *record);
