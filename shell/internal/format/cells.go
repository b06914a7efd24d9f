package format

import (
	"fmt"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// ClassCell is a policy, whose text has the priority too.
func ClassCell(p abi.Policy, priority abi.Priority) table.Cell {
	cell := table.String(abi.PolicyNames[p])
	if p.IsRealTime() {
		return cell.As(fmt.Sprint(abi.PolicyNames[p], " ", priority))
	}
	return cell
}

func CPUsCell(cpus abi.CPUSet) table.Cell {
	var cells []table.Cell
	for cpu := range cpus.All() {
		cells = append(cells, table.Int(cpu))
	}
	return table.List(cells).As(CPUList(cpus))
}

func CountsCell(counts []uint64) table.Cell {
	cells := make([]table.Cell, len(counts))
	for i, n := range counts {
		cells[i] = table.Int(n)
	}
	return table.List(cells)
}

func HeadedByKeys[R any](columns []table.Column[R]) []table.Column[R] {
	for i, column := range columns {
		columns[i].Heading = KeyInWords(column.Key)
	}
	return columns
}

func KeyInWords(key string) string {
	return strings.NewReplacer("_us", "", "_ms", "", "_percent", " %", "_", " ").Replace(key)
}
