/*
 * The statement that a disk holds an image. It is attached to the image, names both as its
 * subjects, and so lets a host that has only the disk rely on the image's evidence.
 */
#pragma once

#include "oci/image/image.h"
#include "provenance/evidence.h"

#define PREDICATE_DISK "urn:imgbuild:disk:v1"

struct disk_claim {
	const char *format; /* "erofs" */
	const char *maker;  /* the program that wrote it, with its version */
	struct blob disk;
	const char *platform;
	struct digest manifest; /* that platform's, which may be a child of the subject */
};

/* Signs @claim and attaches it to the root of @image. */
MUST_CHECK bool disk_attest(const struct image *image, const struct store *store,
			    const struct disk_claim *claim, const struct key *key,
			    struct error *err);
