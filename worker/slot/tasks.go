package slot

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// cacheSuffix ends the name of each folder of a project that is no slot.
	cacheSuffix = ".cache"
	taskPrefix  = "task-"
	// taskFile, in a slot, names the task whose files are there.
	taskFile = "task"
)

// Cache returns the path of a folder that all of the project's slots share. It
// lasts while the slot is taken, and then until it is evicted. It is safe for concurrent use.
func (s *Slot) Cache(name string) string {
	dir := filepath.Join(s.Shared, name+cacheSuffix)
	f := s.folder
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(s.uses, dir) {
		s.uses = append(s.uses, dir)
		f.users[dir]++
	}
	return dir
}

// OfTask returns the path of a Cache that belongs to one task, and goes when that is forgotten.
func (s *Slot) OfTask(task string) string { return s.Cache(taskPrefix + url.PathEscape(task)) }

// mark notes that a task is about to leave files in the slot, once any Forget that is under way has ended.
func (s *Slot) mark(task string) error {
	s.folder.forgetting.RLock()
	defer s.folder.forgetting.RUnlock()
	if task == "" || s.Clone == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(s.Dir, 0o700), os.WriteFile(filepath.Join(s.Dir, taskFile), []byte(task), 0o600))
}

// traces returns the idle slots and caches that hold files of a task, with its id.
func (f *Folder) traces() map[string]string {
	tasks := map[string]string{}
	for _, it := range f.items() {
		if f.inUse(it.dir) {
			continue
		}
		if name, ok := strings.CutPrefix(filepath.Base(it.dir), taskPrefix); ok {
			tasks[it.dir], _ = url.PathUnescape(strings.TrimSuffix(name, cacheSuffix)) // OfTask wrote it
		} else if task, err := os.ReadFile(filepath.Join(it.dir, taskFile)); err == nil {
			tasks[it.dir] = string(task)
		}
	}
	return tasks
}

// Tasks returns those that have files in the folder, and no step at work on them.
func (f *Folder) Tasks() []string {
	var tasks []string
	for _, task := range f.traces() {
		tasks = append(tasks, task)
	}
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

// Forget removes the caches of tasks, and has clean remove their files from each idle slot's folder.
func (f *Folder) Forget(tasks []string, clean func(dir string) error) (err error) {
	for dir, task := range f.traces() {
		switch {
		case !slices.Contains(tasks, task):
		case strings.HasSuffix(dir, cacheSuffix):
			_, failed := f.evict(dir, 0)
			err = errors.Join(err, failed)
		default:
			err = errors.Join(err, f.cleanSlot(dir, task, clean))
		}
	}
	return err
}

// cleanSlot has a step that takes the slot meanwhile wait, since another slot may be cold.
func (f *Folder) cleanSlot(dir, task string, clean func(dir string) error) error {
	f.forgetting.Lock()
	defer f.forgetting.Unlock()
	marked, err := os.ReadFile(filepath.Join(dir, taskFile))
	if f.inUse(dir) || string(marked) != task || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(clean(dir), os.Remove(filepath.Join(dir, taskFile)))
}
