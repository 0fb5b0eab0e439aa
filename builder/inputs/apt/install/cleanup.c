#include "builder/inputs/apt/install/cleanup.h"

#include "base/text/path.h"
#include "base/text/pattern_table.h"
#include "builder/inputs/apt/install/dpkg.h"
#include "builder/inputs/apt/install/generated.h"
#include "builder/inputs/apt/install/keystore.h"
#include "oci/tree/content.h"

#define SNAKEOIL_CERTIFICATE "ssl-cert-snakeoil.pem"

static const char *const removed[] = {
	/* Secrets and identities, which every container would otherwise share. */
	"/etc/ssh/ssh_host_*",
	"/etc/dropbear/dropbear_*_host_key*",
	"/etc/ssl/private/ssl-cert-snakeoil.key",
	("/etc/ssl/certs/" SNAKEOIL_CERTIFICATE),
	"/var/lib/dbus/machine-id",
	"/var/lib/systemd/random-seed",
	/* Clocks, inode numbers and the order of folders. */
	"/var/cache/ldconfig/aux-cache",
	"/var/log/alternatives.log",
	"/var/log/dpkg.log",
	"/var/log/fontconfig.log",
	/* Backups, and what a running system starts without. */
	"/var/cache/debconf/*-old",
	"/var/lib/dpkg/*-old",
};

/* Only what the scripts made is touched: a package's or a base image's own file stays. */
static bool is_generated(const struct tree_entry *entry)
{
	return entry && entry->origin == SCRIPTS_ORIGIN;
}

bool is_script_leftover(const struct tree_entry *entry)
{
	/* The link's name is a hash of the host's name. */
	if (entry->link && streq(path_name(entry->link), SNAKEOIL_CERTIFICATE))
		return true;
	return pattern_table_find(removed, entry->path) != NULL;
}

static bool rewrite_generated(struct image_state *state, struct error *err)
{
	const struct store *store = state->ctx->store;
	struct tree *tree = state->tree;
	AUTO(arena) scratch = { 0 };
	struct str keystore;

	/* An empty file asks systemd for a new identity at boot. */
	if (is_generated(tree_find(tree, "/etc/machine-id")) &&
	    !tree_write_file(tree, store, "/etc/machine-id", 0444, SCRIPTS_ORIGIN, str_from(""),
			     err))
		return false;
	if (!is_generated(tree_find(tree, JAVA_CERTIFICATES)))
		return true;
	return tree_read_file(&scratch, tree, store, JAVA_CERTIFICATES, &keystore, err) &&
	       (!keystore_set_dates(&scratch, keystore, state->lock->epoch, &keystore) ||
		tree_write_file(tree, store, JAVA_CERTIFICATES, 0644, SCRIPTS_ORIGIN, keystore,
				err));
}

bool cleanup_after_scripts(struct image_state *state, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, state->tree);

	vec_each (item, &entries) {
		struct tree_entry entry = **item;

		if (!is_generated(&entry))
			continue;
		if (is_script_leftover(&entry) || path_matches("/tmp/**", entry.path) ||
		    path_matches("/var/tmp/**", entry.path)) {
			tree_remove(state->tree, entry.path);
		} else if (path_is_within(entry.path, DPKG_FOLDER)) {
			entry.origin = DPKG_ORIGIN;
			if (!tree_add(state->tree, &entry, err))
				return false;
		} else if (!generated_settle(state, *item, err)) {
			return false;
		}
	}
	return rewrite_generated(state, err);
}
