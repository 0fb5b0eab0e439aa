/* Whether a licence of a package is one that a policy speaks of. */
#pragma once

/* From the weakest to the strongest. Only LICENSE_IS is a reason to allow. */
enum license_match {
	LICENSE_UNRELATED,
	LICENSE_MAY_NAME, /* it names the family and no version: "LicenseRef-GPL" for "GPL-3.0" */
	LICENSE_NAMES,	  /* a LicenseRef- has it among its words: "LicenseRef-AGPLv3-or-paid" */
	LICENSE_IS,
};

/*
 * @term is one of license_terms(). @pattern is an identifier or a shell pattern, in any case.
 * "GPL-3.0" stands for both its "-only" and its "-or-later".
 */
enum license_match license_match(const char *term, const char *pattern);
