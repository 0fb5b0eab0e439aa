/* The messages of a fetch over HTTP, in version 0 of gitprotocol-pack(5), which every git speaks.
 */
#pragma once

#include "base/memory/buf.h"
#include "base/memory/vec.h"

#define GIT_REFS_PATH "/info/refs?service=git-upload-pack"
#define GIT_FETCH_PATH "/git-upload-pack"
#define GIT_REFS_TYPE "application/x-git-upload-pack-advertisement"
#define GIT_REQUEST_TYPE "application/x-git-upload-pack-request"
#define GIT_RESULT_TYPE "application/x-git-upload-pack-result"
#define GIT_MAX_REFS_SIZE (256 * MIB)

#define PKT_FLUSH "0000"

/* Takes the next packet, which is empty for a flush. False at the end, or if it is malformed. */
bool pkt_next(struct str *rest, struct str *packet);
void pkt_printf(struct buf *out, const char *fmt, ...) PRINTF(2, 3);
/* Appends @bytes as packets of the band that carries the pack. */
void pkt_put_band(struct buf *out, struct str bytes);

struct git_ref {
	const char *id;
	const char *name; /* an annotated tag's commit follows it as "NAME^{}" */
};

struct git_refs {
	VEC_OF(struct git_ref);
	const char *head; /* the branch that HEAD names, or NULL */
};

/* Fails with FAULT_INPUT. */
MUST_CHECK bool git_refs_parse(struct arena *arena, struct str text, struct git_refs *out,
			       struct error *err);
/* With the capabilities of the recorder's service, whatever the forge's were. */
struct str git_refs_format(struct arena *arena, const struct git_refs *refs);

struct git_request {
	struct strings wants, shallow; /* sorted ids */
	uint64_t depth;		       /* zero for the whole history */
	bool wants_tags, has_bands;
	bool has_haves, is_done;
};

/* Fails with FAULT_INPUT. */
MUST_CHECK bool git_request_parse(struct arena *arena, struct str text, struct git_request *out,
				  struct error *err);
