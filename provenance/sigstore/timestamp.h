/* RFC 3161 timestamps: an authority's word that some bytes existed at a time. */
#pragma once

#include "provenance/sigstore/certificate.h"

struct timestamp {
	int64_t time;
	enum hash_kind hash_kind;
	struct str hash; /* of those bytes, which the caller must compare */
};

/* Fails with FAULT_REJECTED unless one of @authorities signed @response while it was valid. */
MUST_CHECK bool timestamp_verify(struct arena *arena, struct str response,
				 const struct authorities *authorities, struct timestamp *out,
				 struct error *err);
