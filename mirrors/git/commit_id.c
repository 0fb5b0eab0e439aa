#include "mirrors/git/commit_id.h"

#include "base/text/str.h"

#include <git2.h>

bool git_is_commit_id(const char *text)
{
	return text && strlen(text) == GIT_OID_HEXSZ && consists_of(text, DIGITS "abcdef");
}
