#include "builder/inputs/step/pyc.h"

#include "base/text/path.h"

#include <endian.h>
#include <fnmatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>

#define CHECKED_HASH 3
/* The low half of the magic number rises with the version. */
#define FIRST_WITH_HASHES 3392
#define FIRST_WITH_SIPHASH_13 3460

struct header {
	uint32_t magic, flags; /* all little-endian */
	union {
		struct {
			uint32_t time, size;
		};
		unsigned char hash[8];
	};
};

static bool read_timed_header(struct str bytecode, struct header *out)
{
	if (bytecode.len < sizeof(*out))
		return false;
	memcpy(out, bytecode.ptr, sizeof(*out));
	return !out->flags;
}

bool pyc_names_time(struct str bytecode, uint32_t *out)
{
	struct header header;

	if (!read_timed_header(bytecode, &header))
		return false;
	*out = le32toh(header.time);
	return true;
}

const char *pyc_source_path(struct arena *arena, const char *path)
{
	const char *name = path_name(path);

	if (fnmatch("*.cpython-3+([0-9])?(.opt-[12]).pyc", name, FNM_EXTMATCH) != 0)
		return NULL;
	return path_join(
		arena, path_parent(arena, path_parent(arena, path)),
		arena_printf(arena, "%.*s.py", (int)(strstr(name, ".cpython-3") - name), name));
}

/* SipHash, whose key is the magic number. */
static bool hash_source(struct header *header, bool is_13, struct str source)
{
	unsigned rounds = is_13 ? 1 : 2, final_rounds = is_13 ? 3 : 4;
	size_t size = sizeof(header->hash);
	const OSSL_PARAM settings[] = {
		OSSL_PARAM_size_t(OSSL_MAC_PARAM_SIZE, &size),
		OSSL_PARAM_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds),
		OSSL_PARAM_uint(OSSL_MAC_PARAM_D_ROUNDS, &final_rounds),
		OSSL_PARAM_END,
	};
	const uint32_t key[4] = { header->magic };

	return EVP_Q_mac(NULL, "SIPHASH", NULL, NULL, settings, key, sizeof(key),
			 (const unsigned char *)source.ptr, source.len, header->hash, size, NULL);
}

bool pyc_check_by_hash(struct arena *arena, struct str bytecode, struct str source, struct str *out)
{
	struct header header;

	if (!read_timed_header(bytecode, &header) || le32toh(header.size) != source.len)
		return false;
	uint16_t version = (uint16_t)le32toh(header.magic);

	if (version < FIRST_WITH_HASHES ||
	    !hash_source(&header, version >= FIRST_WITH_SIPHASH_13, source))
		return false;
	char *copy = arena_copy(arena, bytecode.ptr, bytecode.len);

	header.flags = htole32(CHECKED_HASH);
	memcpy(copy, &header, sizeof(header));
	*out = (struct str){ copy, bytecode.len };
	return true;
}
