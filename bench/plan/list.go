package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ackbench/bench/config"
)

// splitList splits text at the commas outside brackets. Items keep their whitespace.
func splitList(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '[':
			depth++
		case r == ']' && depth > 0:
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, text[start:i]), i+1
		}
	}
	return append(items, text[start:])
}

// trimBrackets removes the brackets that enclose text, as in "[a,b]".
func trimBrackets(text string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && text[0] == '[' && text[len(text)-1] == ']' {
		return text[1 : len(text)-1]
	}
	return text
}

var (
	leadingDigits = regexp.MustCompile(`(?:^|[\s-])([1-9]\d{0,2})$`)
	digitGroup    = regexp.MustCompile(`^(\d{3})(?:\D|$)`)
	numberStart   = regexp.MustCompile(`^\d`)
	integerPart   = regexp.MustCompile(`(?:^|[\s-])(\d{1,2})$`)
	fractionPart  = regexp.MustCompile(`^(\d{1,2})[\s\p{Zs}]*([\pL%/]+)`)
)

// checkDecimalComma rejects a comma between a short number without a unit and a number with one, if the two also parse
// as one value: 2,5k may be 2.5k.
func (a axis) checkDecimalComma(left, right string) error {
	integer, fraction := integerPart.FindStringSubmatch(left), fractionPart.FindStringSubmatch(right)
	if integer == nil || fraction == nil {
		return nil
	}
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	_, err := a.parse(left + "." + right)
	// A number without a unit is already milliseconds, so 0,5ms is a list. So is 0,16KiB, unlike 0,5KiB and 0,25KiB.
	isUsualFraction := len(fraction[1]) == 1 || fraction[1] == "25" || fraction[1] == "75"
	// 64.1KiB and 16.64KiB are not whole numbers of bytes, and are too precise to be rounded sizes.
	isUnlikelySize := strings.HasSuffix(normalize(fraction[2]), "ib") && len(integer[1]+fraction[1]) > 2 && !slices.Contains([]string{"5", "25", "75"}, fraction[1])
	if err != nil || isUnlikelySize || normalize(fraction[2]) == "ms" || integer[1] == "0" && !isUsualFraction {
		return nil
	}
	return fmt.Errorf("%s,%s is ambiguous: write %[1]s.%[2]s for one value, or '%[1]s, %[2]s' with a space for two", left, right)
}

// isPlausibleList reports whether "left,right" is more likely two values than a number with a thousands
// separator. joined is that number, with any earlier digit groups. The rule is the same for every axis.
func isPlausibleList(left, right, joined int, isInSeries bool) bool {
	isSweepStep := right == 100 || right <= 10*left || isInSeries // 1,100 and 64,512, but not 1,500
	isBufferSize := joined%(2*config.KiB) == 0                    // 65,536 and 262,144
	return isSweepStep && !isBufferSize
}

// checkSeparators rejects a list in which a comma may be a decimal comma or a thousands separator.
func (a axis) checkSeparators(items []string) error {
	joined := 0
	for i := 1; i < len(items); i++ {
		isInSeries := i > 1 && isAscending(items[i-2], items[i-1]) // as in 10,50,1s: the previous comma separates values
		if err := a.checkDecimalComma(items[i-1], items[i]); err != nil && !isInSeries {
			return err
		}
		leftMatch, rightMatch := leadingDigits.FindStringSubmatch(items[i-1]), digitGroup.FindStringSubmatch(items[i])
		if leftMatch == nil || rightMatch == nil {
			joined = 0
			continue
		}
		left, _ := strconv.Atoi(leftMatch[1]) // the patterns match only digits
		right, _ := strconv.Atoi(rightMatch[1])
		joined = cmp.Or(joined, left)*1000 + right
		if right < 100 { // no value of a list has a leading zero
			return errors.New("a comma separates values, so write each number without thousands separators")
		}
		if !isPlausibleList(left, right, joined, isInSeries) {
			return fmt.Errorf("%d,%d is ambiguous: write %d for one value, or '%[1]d, %[2]d' with a space for two", left, right, joined)
		}
	}
	return nil
}

// isAscending reports whether first and second are integers without a unit, and first is smaller.
func isAscending(first, second string) bool {
	a, firstErr := strconv.Atoi(strings.TrimSpace(first))
	b, secondErr := strconv.Atoi(strings.TrimSpace(second))
	return firstErr == nil && secondErr == nil && a < b
}
