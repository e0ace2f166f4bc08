/* Which kernel moves a layout, and with what arguments. Pure. */
#ifndef XF_COPY_LAUNCH_H
#define XF_COPY_LAUNCH_H

#include "core/backend.h"
#include "core/view/layout.h"

/* The words in a run that goes a word to a thread, or 0 where it goes by units. `word` divides
 * every address and the run. */
size_t xf_words_of_run(const xf_caps *caps, xf_direction direction, size_t run, size_t word);

/* The addresses are the sides' origins; the layout is normalised for the destination. */
xf_kernel_call xf_call_for_layout(const xf_caps *caps, xf_direction direction,
                                  const xf_layout *layout, xf_address dst, xf_address src);

/* Fills the layout's destination. False unless the period divides XF_UNIT and every stride. */
bool xf_call_for_fill(const xf_layout *layout, xf_address dst, const char *pattern, size_t period,
                      xf_kernel_call *out);

/* For `count` xf_piece entries at `table`, each shared by that many teams. */
xf_kernel_call xf_call_for_pieces(xf_address table, size_t count, size_t teams, xf_address dst,
                                  xf_address src);

#endif
