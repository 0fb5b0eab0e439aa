/* Certificate transparency (RFC 6962): a log's signed promise, inside a certificate, to show it. */
#pragma once

#include "provenance/sigstore/trusted_root.h"

/* Fails with FAULT_REJECTED unless one of @logs signed an SCT that @certificate carries. */
MUST_CHECK bool sct_verify(struct x509_st *certificate, struct x509_st *issuer,
			   const struct trusted_logs *logs, struct error *err);
