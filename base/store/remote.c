#include "base/store/remote.h"

bool store_load_remote(struct arena *arena, const struct store *store, const char *label,
		       const struct digest *key, struct str *body)
{
	AUTO(error) ignored = { 0 };
	struct blob stored;

	if (!store->remote || !store->remote->load(store->remote, label, key, &stored))
		return false;
	store->remote->hits++;
	return store_read(arena, store, &stored.digest, stored.size, body, &ignored);
}

void store_offer(const struct store *store, const struct remote_record *record)
{
	if (store->remote)
		store->remote->offer(store->remote, record);
}

void store_note_excerpt(const struct store *store, const struct excerpt *excerpt)
{
	if (store->remote)
		store->remote->note_excerpt(store->remote, excerpt);
}

size_t store_remote_hits(const struct store *store)
{
	return store->remote ? store->remote->hits : 0;
}
