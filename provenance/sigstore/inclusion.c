#include "provenance/sigstore/inclusion.h"

#include "base/text/encoding.h"

#include <inttypes.h>

#define KEY_HINT_SIZE 4
#define MAX_NOTE_SIGNATURES 100

bool inclusion_verify_promise(const struct log_entry *entry, const struct trusted_log *log,
			      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	/* The log signs these members in RFC 8785's canonical form. */
	const char *message = arena_printf(&scratch,
					   "{\"body\":\"%s\",\"integratedTime\":%" PRIu64
					   ",\"logID\":\"%s\",\"logIndex\":%" PRIu64 "}",
					   base64_encode(&scratch, entry->body), entry->time,
					   hex_encode(&scratch, entry->log_id), entry->index);

	return key_verify(&log->key, str_from(message), entry->promise) ||
	       fail(err, FAULT_REJECTED, "its signed entry timestamp is not signed by %s",
		    log->name);
}

enum node_kind {
	NODE_LEAF = 0,
	NODE_INNER = 1,
};

static struct digest hash_node(enum node_kind kind, struct str left, struct str right)
{
	AUTO(hasher) hasher = { 0 };

	hasher_update(&hasher, &(uint8_t){ kind }, 1);
	hasher_update(&hasher, left.ptr, left.len);
	hasher_update(&hasher, right.ptr, right.len);
	return hasher_finish(&hasher);
}

/* RFC 9162, section 2.1.3.2. */
static bool leads_to_root(const struct inclusion_proof *proof, struct str leaf)
{
	struct digest node = hash_node(NODE_LEAF, leaf, str_from(""));
	uint64_t index = proof->index, last = proof->tree_size - 1;

	if (index >= proof->tree_size)
		return false;
	vec_each (sibling, &proof->hashes) {
		if (!last)
			return false;
		bool is_right = index & 1 || index == last;

		node = is_right ? hash_node(NODE_INNER, *sibling, digest_bytes(&node))
				: hash_node(NODE_INNER, digest_bytes(&node), *sibling);
		/* The last node of a level may have no sibling, and moves up as it is. */
		for (; is_right && index && !(index & 1); index >>= 1)
			last >>= 1;
		index >>= 1;
		last >>= 1;
	}
	return !last && str_eq(digest_bytes(&node), proof->root_hash);
}

/* A signed note (c2sp.org/tlog-checkpoint): lines of text, an empty line, and signatures. */
struct checkpoint {
	struct str text, signatures;
	struct str origin, root_hash;
	uint64_t tree_size;
};

static bool parse_checkpoint(struct arena *arena, struct str note, struct checkpoint *out,
			     struct error *err)
{
	const char *gap = memmem(note.ptr, note.len, "\n\n", 2);
	struct str size, root;

	if (!gap)
		return fail(err, FAULT_REJECTED, "its checkpoint has no signature");
	out->text = (struct str){ note.ptr, gap + 1 - note.ptr };
	out->signatures = str_skip(note, out->text.len + 1);
	struct str lines = out->text;

	if (!str_next(&lines, '\n', &out->origin) || !str_next(&lines, '\n', &size) ||
	    !str_next(&lines, '\n', &root) || !out->origin.len ||
	    !str_to_uint(size, 10, &out->tree_size) ||
	    !base64_decode(arena, root, &out->root_hash) ||
	    out->root_hash.len != sizeof(struct digest))
		return fail(err, FAULT_REJECTED,
			    "its checkpoint does not start with an origin, a size and a root hash");
	return true;
}

/* Witnesses and other keys sign too, on lines of their own. */
static bool is_line_of(struct arena *arena, struct str line, struct str origin,
		       const struct trusted_log *log, struct str *signature)
{
	const struct str log_name = str_take_until(&origin, " "); /* Rekor 1 adds " - TREE" */
	struct str name, encoded;

	if (!str_eat_prefix(&line, "— ") || !str_cut(line, ' ', &name, &encoded) ||
	    !str_eq(name, log_name) || !base64_decode(arena, encoded, signature))
		return false;
	if (signature->len <= KEY_HINT_SIZE || log->checkpoint_id.len < KEY_HINT_SIZE ||
	    memcmp(signature->ptr, log->checkpoint_id.ptr, KEY_HINT_SIZE) != 0)
		return false;
	*signature = str_skip(*signature, KEY_HINT_SIZE);
	return true;
}

static bool verify_checkpoint(struct arena *arena, const struct checkpoint *checkpoint,
			      const struct trusted_log *log, struct error *err)
{
	struct str rest = checkpoint->signatures, line, signature;
	bool is_named = false;

	for (int i = 0; i < MAX_NOTE_SIGNATURES && str_next(&rest, '\n', &line); i++) {
		if (!is_line_of(arena, line, checkpoint->origin, log, &signature))
			continue;
		if (key_verify(&log->key, checkpoint->text, signature))
			return true;
		is_named = true;
	}
	return fail(err, FAULT_REJECTED, "its checkpoint %s by %s",
		    is_named ? "does not match its signature" : "has no signature", log->name);
}

bool inclusion_verify_proof(const struct log_entry *entry, const struct trusted_log *log,
			    struct error *err)
{
	const struct inclusion_proof *proof = &entry->proof;
	AUTO(arena) scratch = { 0 };
	struct checkpoint checkpoint;

	if (!leads_to_root(proof, entry->body))
		return fail(err, FAULT_REJECTED,
			    "its inclusion proof does not lead to the root hash");
	if (!proof->checkpoint.len)
		return fail(err, FAULT_REJECTED, "its inclusion proof has no checkpoint");
	if (!parse_checkpoint(&scratch, proof->checkpoint, &checkpoint, err) ||
	    !verify_checkpoint(&scratch, &checkpoint, log, err))
		return false;
	if (checkpoint.tree_size != proof->tree_size ||
	    !str_eq(checkpoint.root_hash, proof->root_hash))
		return fail(err, FAULT_REJECTED,
			    "its checkpoint is of another tree than its inclusion proof");
	return true;
}
