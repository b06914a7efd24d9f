package fault

// inFirmware is the faults in the reading of UEFI's memory map.
var inFirmware = []Fault{
	{"uefi-reserved-memory-is-used",
		replace("boot/internal/firmware/uefi.go", "!free && !s.Remove(r)", "!free && false && !s.Remove(r)"),
		host("boot/internal/firmware", "TestUEFIMemoryThatIsAlsoReservedStaysUnused")},
	{"uefi-hole-without-room-is-used",
		replace("boot/internal/firmware/uefi.go", "s.Remove(Range{r.Start, math.MaxUint64})", ""),
		host("boot/internal/firmware", "FuzzUEFIMap")},
	{"uefi-short-descriptors-are-read",
		replace("boot/internal/firmware/uefi.go", "itemSize < UEFIItemSize", "itemSize == 0"),
		host("boot/internal/firmware", "FuzzUEFIMap")},
	{"uefi-runtime-services-are-free",
		replace("boot/internal/firmware/uefi.go", "= 1, 4 ", "= 1, 5 "),
		host("boot/internal/firmware", "TestUEFIMemoryIsFreeByItsKindAndCaching")},
	{"uefi-uncached-memory-is-free",
		replace("boot/internal/firmware/uefi.go", "&writeBack != 0", "|writeBack != 0"),
		host("boot/internal/firmware", "TestUEFIMemoryIsFreeByItsKindAndCaching")},
	{"uefi-size-wraps",
		replace("boot/internal/firmware/uefi.go", "math.MaxUint64/pageSize", "math.MaxUint64"),
		host("boot/internal/firmware", "TestUEFIReservationTooLargeToCountGoesToTheEnd")},
}
