#include "oci/image/view.h"

static struct repository *source_of(struct repository *self)
{
	return ((struct repository_view *)self)->source;
}

static bool resolve(struct arena *arena, struct repository *self, const char *reference,
		    struct descriptor *out, struct error *err)
{
	return source_of(self)->ops->resolve(arena, source_of(self), reference, out, err);
}

static bool referrers(struct arena *arena, struct repository *self, const struct digest *subject,
		      struct descriptors *out, struct error *err)
{
	return source_of(self)->ops->referrers(arena, source_of(self), subject, out, err);
}

void repository_view_init(struct repository_view *view, struct repository *source,
			  bool (*read)(struct repository *self, const struct descriptor *what,
				       struct sink sink, struct error *err))
{
	*view = (struct repository_view){
		.repository = { .ops = &view->ops,
				.name = source->name,
				.is_remote = source->is_remote },
		.ops = { .resolve = resolve, .read = read, .referrers = referrers },
		.source = source,
	};
}

struct cached {
	struct repository_view view;
	const struct store *store;
};

static bool read_cached(struct repository *self, const struct descriptor *what, struct sink sink,
			struct error *err)
{
	const struct store *store = ((struct cached *)self)->store;
	struct blob stored = { .digest = what->blob.digest };

	/* Hashed afresh, or a damaged cache would look like a registry that tampers. */
	store_check_blob(store, &stored.digest);
	if (!repository_fetch(source_of(self), store, what, err))
		return false;
	return store_blob_size(store, &stored.digest, &stored.size, err) &&
	       store_stream(store, &stored, sink, err);
}

struct repository *repository_cached(struct arena *arena, struct repository *source,
				     const struct store *store)
{
	struct cached *cached = arena_new(arena, struct cached);

	repository_view_init(&cached->view, source, read_cached);
	cached->store = store;
	return &cached->view.repository;
}
