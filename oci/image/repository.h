/*
 * A place that holds images and their referrers: an OCI layout, or a registry's repository.
 * Call the repository_ functions, which check every digest; the table is for implementers.
 */
#pragma once

#include "base/store/store.h"
#include "oci/image/descriptor.h"

struct repository {
	const struct repository_ops *ops;
	const char *name; /* for messages: a folder, or HOST/PATH */
	bool is_remote;
};

/* The `reason` of the error when resolve() finds nothing by that name. */
#define REASON_NO_SUCH_IMAGE "no_such_image"

/* The most that the gate reads about one digest, cosign 2's two tags included. */
#define MAX_REFERRERS 4096

struct referrer {
	struct descriptor manifest;
	struct digest subject;
};

struct referrers {
	VEC_OF(struct referrer);
};

struct repository_ops {
	/* @reference is a tag, a "sha256:" digest, or NULL for the default image. Thread-safe. */
	bool (*resolve)(struct arena *arena, struct repository *self, const char *reference,
			struct descriptor *out, struct error *err);
	/* Streams a blob or manifest, unchecked. Thread-safe. */
	bool (*read)(struct repository *self, const struct descriptor *what, struct sink sink,
		     struct error *err);
	/* The manifests that claim @subject as theirs, in no particular order. Thread-safe. */
	bool (*referrers)(struct arena *arena, struct repository *self,
			  const struct digest *subject, struct descriptors *out, struct error *err);
	/* Those of every subject. NULL where they can only be asked for subject by subject. */
	bool (*all_referrers)(struct arena *arena, struct repository *self, struct referrers *out,
			      struct error *err);
	/* Says whether a blob is here, or could be linked from @origin uncopied. Thread-safe. */
	bool (*holds)(struct repository *self, const struct repository *origin,
		      const struct descriptor *what, bool *out, struct error *err);
	/* Copies a blob or manifest from the store, unless it is there already. Thread-safe. */
	bool (*write)(struct repository *self, const struct store *store,
		      const struct descriptor *what, struct error *err);
	/* Points @tag at a manifest or index that was written. */
	bool (*tag)(struct repository *self, const struct store *store,
		    const struct descriptor *what, const char *tag, struct error *err);
	/* Writes manifests that have @subject, and succeeds only if referrers() then finds them. */
	bool (*attach)(struct repository *self, const struct store *store,
		       const struct descriptors *manifests, const struct digest *subject,
		       struct error *err);
};

/* Like resolve(), but a name that is not there leaves the digest in @out unset. */
MUST_CHECK bool repository_look_up(struct arena *arena, struct repository *repository,
				   const char *reference, struct descriptor *out,
				   struct error *err);

/* Fails with FAULT_REJECTED if the size or digest is not the descriptor's. */
MUST_CHECK bool repository_stream(struct repository *repository, const struct descriptor *what,
				  struct sink sink, struct error *err);
MUST_CHECK bool repository_read(struct arena *arena, struct repository *repository,
				const struct descriptor *what, uint64_t max_size, struct str *out,
				struct error *err);
/* Reads a manifest, index or config. */
MUST_CHECK bool repository_read_json(struct repository *repository, const struct descriptor *what,
				     cJSON **out, struct error *err);
/* Copies into the store, unless it is there already. */
MUST_CHECK bool repository_fetch(struct repository *repository, const struct store *store,
				 const struct descriptor *what, struct error *err);

/* Like attach(), but refuses to take @subject past MAX_REFERRERS, where no verdict is possible. */
MUST_CHECK bool repository_attach(struct repository *repository, const struct store *store,
				  const struct descriptors *manifests, const struct digest *subject,
				  struct error *err);
/* Refuses a routine record somewhat earlier, so that an image can always be withdrawn. */
MUST_CHECK bool repository_require_room(struct repository *repository, const struct digest *subject,
					struct error *err);

/* Stores @document, compactly, and describes it. */
MUST_CHECK bool descriptor_of_json(const struct store *store, const cJSON *document,
				   const char *media_type, struct descriptor *out,
				   struct error *err);
