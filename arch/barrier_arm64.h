// The options of DSB and ISB.
#define NSH   $7  // this CPU
#define ISHST $10 // stores, as all CPUs see them
#define ISH   $11 // loads and stores, as all CPUs see them
#define SY    $15 // everything
