/*
 * Views of a repository, for reading. Tags and referrers are always asked of the source, since they
 * change. Only content, which its digest fixes and every reader checks, may come from nearer by.
 */
#pragma once

#include "oci/image/repository.h"

/* Embed it first in a struct of your own, to which read() can cast `self`. */
struct repository_view {
	struct repository repository;
	struct repository_ops ops;
	struct repository *source;
};

void repository_view_init(struct repository_view *view, struct repository *source,
			  bool (*read)(struct repository *self, const struct descriptor *what,
				       struct sink sink, struct error *err));

/* A view that keeps what it reads in @store. */
struct repository *repository_cached(struct arena *arena, struct repository *source,
				     const struct store *store);
