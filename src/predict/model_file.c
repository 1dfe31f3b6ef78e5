#include "predict/model_file.h"

bool model_file_read(const char *path, struct model_file *model, struct error *error)
{
    (void)model;
    return fail(error, EXIT_USAGE, "%s: name a model of the catalogue instead", path);
}
