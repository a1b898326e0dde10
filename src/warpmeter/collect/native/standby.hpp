// A collector with no plan sleeps until warpmeter sends it one. Until then it loads nothing of
// CUPTI, and costs the program a thread that waits.
#pragma once

namespace warpmeter {

// Starts that thread, once in each process. It calls `record` for each plan, which returns when
// the recording is over.
void stand_by(void (*record)());

}  // namespace warpmeter
