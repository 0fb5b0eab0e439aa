/* Writes POSIX pax archives whose bytes depend on the entries alone. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

/* A file whose `hardlink` is another path is written as a link, so that one must come first. */
MUST_CHECK bool tar_write_entry(const struct store *store, const struct tree_entry *entry,
				struct sink sink, struct error *err);
/* A member whose content the caller supplies: its header, then @size bytes, then its padding. */
MUST_CHECK bool tar_write_header(const struct tree_entry *entry, struct sink sink,
				 struct error *err);
MUST_CHECK bool tar_write_padding(uint64_t size, struct sink sink, struct error *err);
MUST_CHECK bool tar_write_end(struct sink sink, struct error *err);
