/* Java's key stores, which record when each certificate was added. */
#pragma once

#include "base/text/str.h"

#define JAVA_CERTIFICATES "/etc/ssl/certs/java/cacerts"

/* Sets each entry's date in a Java key store of certificates. False if it is not one. */
bool keystore_set_dates(struct arena *arena, struct str keystore, int64_t seconds, struct str *out);
