#include "builder/apt/cleanup.h"

#include "base/path.h"
#include "builder/apt/dpkg.h"
#include "oci/content.h"

#define JAVA_CERTIFICATES "/etc/ssl/certs/java/cacerts"
#define SNAKEOIL_CERTIFICATE "ssl-cert-snakeoil.pem"
#define SHA1_SIZE 20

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
	"/tmp/**",
	"/var/tmp/**",
};

static bool take_number(struct str *rest, size_t size, uint64_t *out)
{
	if (rest->len < size)
		return false;
	*out = 0;
	for (size_t i = 0; i < size; i++)
		*out = *out << 8 | (uint8_t)rest->ptr[i];
	*rest = str_skip(*rest, size);
	return true;
}

static bool skip_counted(struct str *rest, size_t length_size)
{
	uint64_t len;

	if (!take_number(rest, length_size, &len) || len > rest->len)
		return false;
	*rest = str_skip(*rest, len);
	return true;
}

/* The JKS format: a header, entries of tag, alias, date, type and certificate, then a checksum. */
bool keystore_set_dates(struct arena *arena, struct str keystore, int64_t seconds, struct str *out)
{
	static const char salt[] =
		"\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"; /* with the default password */
	char *copy = str_dup(arena, keystore);
	struct str rest = { copy, keystore.len };
	AUTO(hasher) checksum = { HASH_SHA1 };
	uint64_t header, count, tag, old_date;

	if (!take_number(&rest, 8, &header) || header != 0xfeedfeed00000002 ||
	    !take_number(&rest, 4, &count))
		return false;
	while (count--) {
		if (!take_number(&rest, 4, &tag) || tag != 2 || !skip_counted(&rest, 2))
			return false;
		char *date = copy + (rest.ptr - copy);

		if (!take_number(&rest, 8, &old_date) || !skip_counted(&rest, 2) ||
		    !skip_counted(&rest, 4))
			return false;
		for (int i = 0; i < 8; i++)
			date[i] = (char)((uint64_t)seconds * 1000 >> (56 - 8 * i));
	}
	if (rest.len != SHA1_SIZE)
		return false;
	hasher_update(&checksum, salt, sizeof(salt) - 1);
	hasher_update(&checksum, copy, keystore.len - SHA1_SIZE);
	memcpy(copy + keystore.len - SHA1_SIZE, hasher_finish_raw(arena, &checksum).ptr, SHA1_SIZE);
	*out = (struct str){ copy, keystore.len };
	return true;
}

/* Only what the scripts made is touched: a package's or a base image's own file stays. */
static bool is_generated(const struct tree_entry *entry)
{
	return entry && streq(entry->origin, SCRIPTS_ORIGIN);
}

static bool is_leftover(const struct tree_entry *entry)
{
	/* The link's name is a hash of the host's name. */
	if (entry->link && streq(path_name(entry->link), SNAKEOIL_CERTIFICATE))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(removed); i++)
		if (strncmp(removed[i], entry->path, strcspn(removed[i], "*")) == 0 &&
		    path_matches(removed[i], entry->path))
			return true;
	return false;
}

static bool rewrite_generated(struct assembly *assembly, struct error *err)
{
	const struct store *store = assembly->workshop->store;
	struct tree *tree = assembly->tree;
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
	       (!keystore_set_dates(&scratch, keystore, assembly->lock->epoch, &keystore) ||
		tree_write_file(tree, store, JAVA_CERTIFICATES, 0644, SCRIPTS_ORIGIN, keystore,
				err));
}

bool cleanup_after_scripts(struct assembly *assembly, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, assembly->tree);

	vec_each (item, &entries) {
		struct tree_entry entry = **item;

		if (!is_generated(&entry))
			continue;
		if (is_leftover(&entry)) {
			tree_remove(assembly->tree, entry.path);
		} else if (path_is_within(entry.path, DPKG_FOLDER)) {
			entry.origin = DPKG_ORIGIN;
			if (!tree_add(assembly->tree, &entry, err))
				return false;
		}
	}
	return rewrite_generated(assembly, err);
}
