/*
 * A trusted_root.json: the authorities and logs of one Sigstore instance. It also sets the rules:
 * a signature must be in a transparency log if it lists any, and a certificate likewise.
 */
#pragma once

#include "provenance/sigstore/certificate.h"

struct trusted_log {
	const char *name;
	struct str id;
	struct str checkpoint_id; /* its first four bytes mark the log's line in a checkpoint */
	struct key key;		  /* without a pair if it is too weak, or of an unknown kind */
	struct period valid;
};

struct trusted_logs {
	VEC_OF(struct trusted_log);
};

/* A resource. Its text lives in the arena that it was made with. */
struct trusted_root {
	const char *path;
	struct authorities certificate_authorities, timestamp_authorities;
	struct trusted_logs logs, certificate_logs;
};

#define TRUSTED_ROOT_HINT                                                               \
	"for the public Sigstore, `cosign trusted-root create --with-default-services " \
	"--out trusted_root.json` writes one"

/* Start @out as `AUTO(trusted_root) root = { 0 };`. Both fail with FAULT_INPUT. */
MUST_CHECK bool trusted_root_parse(struct arena *arena, struct str text, struct trusted_root *out,
				   struct error *err);
MUST_CHECK bool trusted_root_load(struct arena *arena, const char *path, struct trusted_root *out,
				  struct error *err);
void trusted_root_release(struct trusted_root *root);

/* NULL if there is none. */
const struct trusted_log *trusted_log_find(const struct trusted_logs *logs, struct str id);
/* Fails with FAULT_REJECTED unless the log's key was in use at @time. */
MUST_CHECK bool trusted_log_require_valid(const struct trusted_log *log, int64_t time,
					  struct error *err);
