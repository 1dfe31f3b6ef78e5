#include "base/scratch.h"

#include "base/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

char *scratch_make(struct error *error)
{
    const char *parent = getenv("TMPDIR");
    char *folder = path_join(parent && *parent ? parent : "/tmp", "tokdyno-XXXXXX");

    if (mkdtemp(folder))
        return folder;
    error_set(error, EXIT_ENVIRONMENT, "cannot make %s: %s; set TMPDIR to a writable folder",
              folder, strerror(errno));
    free(folder);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(char *folder)
{
    if (folder)
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(folder);
}
